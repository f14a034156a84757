#include "context.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	SHORTEST_WAIT_NS = 250000, /* a sleeping thread never uses up its turn */
	END_CHECK_NS = 20000000
};

static int check_flags(uint32_t flags)
{
	uint32_t possible = PFM_FL_SYSTEM_WIDE | PFM_FL_OVFL_NO_MSG;
	if (flags & ~(possible | PFM_FL_NOTIFY_BLOCK | PFM_FL_MAP_SETS))
		return REFUSE(EINVAL, "the context flags %#x hold unknown bits", flags);
	if (flags & PFM_FL_NOTIFY_BLOCK)
		return REFUSE(EOPNOTSUPP, "Linux cannot block a thread at an overflow\n"
					  "leave out PFM_FL_NOTIFY_BLOCK");
	if (flags & PFM_FL_MAP_SETS)
		return REFUSE(EOPNOTSUPP, "sets cannot be mapped\nuse pfm_read_pmds()");
	return 0;
}

int context_init(struct context *context, uint32_t flags)
{
	struct tally_machine *machine;
	TRY(check_flags(flags));
	context->flags = flags;
	if (!(context->sets = calloc(1, sizeof(*context->sets))))
		return REFUSE(ENOMEM, "out of memory");
	context->set_count = 1;
	TRY(errno_from(tally_machine_open(NULL, &machine)));
	int errnum = layout_of(machine, &context->layout);
	if (!errnum)
		errnum = errno_from(tally_catalog_open(machine, NULL, &context->catalog));
	tally_machine_free(machine);
	return errnum;
}

void context_free(struct context *context)
{
	for (struct set *set; (set = context->sets);) {
		context->sets = set->higher;
		set_free(set);
	}
	tally_catalog_free(context->catalog);
	if (context->socket >= 0)
		close(context->socket);
	free(context);
}

static struct set *set_with_id(const struct context *context, uint16_t id)
{
	struct set *set = context->sets;
	while (set && set->id != id)
		set = set->higher;
	return set;
}

int context_find_set(const struct context *context, uint16_t id, struct set **set)
{
	*set = set_with_id(context, id);
	return *set ? 0 : REFUSE(EINVAL, "there is no set %u", id);
}

struct set *context_next_set(const struct context *context, const struct set *set)
{
	if (set->flags & PFM_SETFL_EXPL_NEXT)
		return set_with_id(context, set->next_id);
	return set->higher ? set->higher : context->sets;
}

static bool is_on_cpu(const struct context *context)
{
	return context->flags & PFM_FL_SYSTEM_WIDE;
}

static bool is_counting(const struct context *context)
{
	return context->active && context->started && !context->masked;
}

static int open_set(struct context *context, struct set *set)
{
	struct tally_cpuset cpu = {0};
	struct tally_target target = {.size = sizeof(target)};
	if (is_on_cpu(context)) {
		tally_cpuset_add(&cpu, context->target);
		target.kind = TALLY_TARGET_CPUS;
		target.cpus = &cpu;
	} else {
		target.ids = &context->target;
		target.id_count = 1;
	}
	int errnum = set_open(set, context->catalog, &target);
	return errnum == ESRCH && is_on_cpu(context) ? EINVAL : errnum;
}

void context_unload(struct context *context)
{
	for (struct set *set = context->sets; set; set = set->higher) {
		set_close(set);
		set->to_reset = 0;
	}
	context->active = NULL;
	context->started = context->masked = false;
}

int context_load(struct context *context, const pfarg_load_t *load, pid_t caller)
{
	struct set *first;
	if (context->active)
		return REFUSE(EBUSY, "the context is loaded already");
	TRY(context_find_set(context, load->load_set, &first));
	if (is_on_cpu(context) && load->load_pid >= TALLY_MAX_CPUS)
		return REFUSE(EINVAL, "there is no CPU %u", load->load_pid);
	if (!is_on_cpu(context) && (!load->load_pid || load->load_pid > INT32_MAX))
		return REFUSE(ESRCH, "there is no thread %u", load->load_pid);
	context->target = (pid_t)load->load_pid;
	context->counts_itself = context->target == caller;
	for (struct set *set = context->sets; set; set = set->higher) {
		set->overflowed = 0;
		int errnum = context_next_set(context, set)
				     ? open_set(context, set)
				     : REFUSE(EINVAL, "there is no set %u to follow set %u",
					      set->next_id, set->id);
		if (errnum) {
			context_unload(context);
			return errnum;
		}
	}
	context->active = first;
	set_begin_turn(first);
	return 0;
}

static int send_message(struct context *context, const pfarg_ovfl_msg_t *message)
{
	if (send(context->socket, message, sizeof(*message), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0)
		return 0;
	return REFUSE(ENOBUFS, "too many messages are unread");
}

/* Whatever a masked sampler counts after the overflow is dropped, when a restart replaces it. */
static int collect(struct context *context)
{
	pfarg_ovfl_msg_t message = {0};
	if (!is_counting(context))
		return 0;
	TRY(set_collect(context->active, &message));
	if (!message.msg_type)
		return 0;
	context->masked = context->active->changed = true;
	TRY(errno_from(tally_meter_stop(set_meter(context->active))));
	return send_message(context, &message);
}

int context_pause(struct context *context)
{
	if (!is_counting(context))
		return 0;
	TRY(errno_from(tally_meter_stop(set_meter(context->active))));
	return collect(context);
}

static int end_with_target(struct context *context)
{
	context_unload(context);
	if (context->counts_itself)
		return 0;
	return send_message(context, &(pfarg_ovfl_msg_t){.msg_type = PFM_MSG_END});
}

static int start_active(struct context *context)
{
	return is_counting(context) ? errno_from(tally_meter_start(set_meter(context->active))) : 0;
}

int context_resume(struct context *context)
{
	int errnum = 0;
	for (struct set *set = context->sets; context->active && set && !errnum; set = set->higher)
		if (set->changed)
			errnum = open_set(context, set);
	if (!errnum)
		errnum = start_active(context);
	if (errnum == ESRCH)
		return end_with_target(context);
	if (errnum)
		context_unload(context);
	return errnum;
}

static void activate(struct context *context, struct set *set)
{
	context->active = set;
	set_begin_turn(set);
}

int context_start(struct context *context, const pfarg_start_t *start)
{
	struct set *set = context->active;
	if (start)
		TRY(context_find_set(context, start->start_set, &set));
	if (set != context->active) {
		TRY(context_pause(context));
		if (context->masked)
			return REFUSE(EBUSY,
				      "an overflow has masked set %u\ncall pfm_restart() first",
				      context->active->id);
		activate(context, set);
	}
	context->started = true;
	return context_resume(context);
}

int context_restart(struct context *context)
{
	struct set *set = context->active;
	if (!context->masked)
		return REFUSE(EBUSY, "no overflow has masked the context");
	for (unsigned i = 0; i < REGISTERS; i++)
		if (has_bit(set->to_reset, i))
			counter_reset(&set->counters[i], set->counters[i].long_reset);
	set->to_reset = 0;
	set->changed = true;
	context->masked = false;
	if (set->turn_over)
		activate(context, context_next_set(context, set));
	return context_resume(context);
}

/* The next set starts before the last is collected, to keep the gap between them short. */
static int switch_sets(struct context *context)
{
	struct set *next = context_next_set(context, context->active);
	if (next != context->active) {
		TRY(errno_from(tally_meter_stop(set_meter(context->active))));
		TRY(errno_from(tally_meter_start(set_meter(next))));
		TRY(collect(context));
	}
	if (!context->masked) {
		activate(context, next);
		return 0;
	}
	next->changed = true; /* its turn has not begun after all */
	return errno_from(tally_meter_stop(set_meter(next)));
}

static int catch_up(struct context *context)
{
	bool ended = tally_meter_target_ended(set_meter(context->active));
	TRY(collect(context));
	if (ended)
		return end_with_target(context);
	return is_counting(context) && context->active->turn_over ? switch_sets(context) : 0;
}

void context_catch_up(struct context *context)
{
	int errnum = context->active ? catch_up(context) : 0;
	if (errnum) {
		context->lost = errnum;
		context_unload(context);
	}
}

int context_wait_fd(const struct context *context)
{
	return is_counting(context) ? tally_sampler_fd(context->active->sampler) : -1;
}

uint64_t context_wait_ns(const struct context *context)
{
	const struct set *set = context->active;
	uint64_t longest = set && !is_on_cpu(context) && !context->counts_itself ? END_CHECK_NS : 0;
	if (!is_counting(context) || !(set->turn_over || set->flags & PFM_SETFL_TIME_SWITCH))
		return longest;
	uint64_t wait = set->left_ns > SHORTEST_WAIT_NS ? set->left_ns : SHORTEST_WAIT_NS;
	return longest && longest < wait ? longest : wait;
}
