/* The calls on a context as a whole. */
#include "service.h"

#include <sys/socket.h>

static int create(struct context *context, struct call *call)
{
	const pfarg_ctx_t *ctx = call->items;
	return ctx ? context_init(context, ctx->ctx_flags) : REFUSE(EFAULT, "ctx is NULL");
}

os_err_t pfm_create_context(pfarg_ctx_t *ctx, char *smpl_name, void *smpl_arg, size_t smpl_size)
{
	(void)smpl_arg;
	(void)smpl_size;
	if (!smpl_name)
		return service_call((struct call){.run = create, .creates = true, .items = ctx});
	errno = REFUSE(EOPNOTSUPP,
		       "a context has no sampling buffer to map\n"
		       "pass no format and read its messages, or use <tally/sampler.h>");
	return -1;
}

static int load_context(struct context *context, struct call *call)
{
	pfarg_msg_t stale;
	if (!call->items)
		return REFUSE(EFAULT, "load is NULL");
	TRY(context_load(context, call->items, call->caller));
	while (recv(call->fd, &stale, sizeof(stale), MSG_DONTWAIT) > 0)
		continue;
	return 0;
}

os_err_t pfm_load_context(int fd, pfarg_load_t *load)
{
	return service_call((struct call){.run = load_context, .fd = fd, .items = load});
}

static int unload(struct context *context, struct call *call)
{
	(void)call;
	int errnum = context_pause(context);
	context_unload(context);
	return errnum;
}

os_err_t pfm_unload_context(int fd)
{
	return service_call((struct call){.run = unload, .fd = fd});
}

static int check_loaded(const struct context *context)
{
	if (context->active)
		return 0;
	return REFUSE(EINVAL, "the context is not loaded, or its thread has ended");
}

static int start_context(struct context *context, struct call *call)
{
	TRY(check_loaded(context));
	return context_start(context, call->items);
}

os_err_t pfm_start(int fd, pfarg_start_t *start)
{
	return service_call((struct call){.run = start_context, .fd = fd, .items = start});
}

static int stop(struct context *context, struct call *call)
{
	(void)call;
	TRY(check_loaded(context));
	int errnum = context_pause(context);
	context->started = false;
	return errnum;
}

os_err_t pfm_stop(int fd)
{
	return service_call((struct call){.run = stop, .fd = fd});
}

static int restart(struct context *context, struct call *call)
{
	(void)call;
	return context_restart(context);
}

os_err_t pfm_restart(int fd)
{
	return service_call((struct call){.run = restart, .fd = fd});
}
