/* Numbers keys from 0, in the order in which they first come. Zeroed, it is empty. */
#ifndef TL_EXPORT_NUMBERING_H
#define TL_EXPORT_NUMBERING_H

#include "base/error.h"
#include "base/map.h"

struct tl_numbering {
	uint64_t *keys; /* by number */
	size_t count;
	struct tl_map numbers;
};

struct tally_error *tl_number(struct tl_numbering *numbering, uint64_t key, uint32_t *number);
void tl_numbering_clear(struct tl_numbering *numbering);

/* Most keys are pairs. */
static inline uint64_t tl_pair(uint32_t first, uint32_t second)
{
	return (uint64_t)first << 32 | second;
}

static inline uint32_t tl_first(const struct tl_numbering *pairs, size_t number)
{
	return (uint32_t)(pairs->keys[number] >> 32);
}

static inline uint32_t tl_second(const struct tl_numbering *pairs, size_t number)
{
	return (uint32_t)pairs->keys[number];
}

#endif
