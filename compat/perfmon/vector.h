/* Calls that take a vector of arguments. */
#ifndef PERFMON_VECTOR_H
#define PERFMON_VECTOR_H

#include "service.h"

typedef int element_handler(struct context *context, void *element);

static inline int for_each_element(struct context *context, const struct call *call, size_t size,
				   element_handler *handler)
{
	if (call->count < 0)
		return REFUSE(EINVAL, "the count %d is negative", call->count);
	if (call->count && !call->items)
		return REFUSE(EFAULT, "the vector is NULL");
	for (size_t i = 0; i < (size_t)call->count; i++)
		TRY(handler(context, (char *)call->items + i * size));
	return 0;
}

#endif
