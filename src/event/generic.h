/* The names that the kernel gives the same meaning on every CPU. */
#ifndef TL_EVENT_GENERIC_H
#define TL_EVENT_GENERIC_H

#include <stddef.h>
#include <stdint.h>

struct tl_generic {
	const char *name, *short_name; /* short_name may be NULL */
	uint32_t type;
	uint64_t config;
	const char *description;
	const char *arm_aliases[2]; /* Arm's architectural events for it, the better first */
};

extern const struct tl_generic tl_generics[];
extern const size_t tl_generic_count;

/* NULL if no generic event has that name. */
const struct tl_generic *tl_generic_find(const char *name);

/* "ns" for the clocks, and else "". */
const char *tl_generic_unit(uint32_t type, uint64_t config);

#endif
