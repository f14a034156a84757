/* Address ranges that may nest or overlap, for finding those that cover an address. */
#ifndef TL_SYMBOL_RANGES_H
#define TL_SYMBOL_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tl_range {
	uint64_t start, end;
	void *item;
	uint32_t rank;
	uint32_t outer; /* 1 + the index of the last earlier range that covers `start`, or 0 */
};

struct tl_ranges {
	struct tl_range *all;
	size_t count;
};

/* False without memory. */
bool tl_ranges_add(struct tl_ranges *ranges, uint64_t start, uint64_t end, void *item,
		   uint32_t rank);
/* By start, then longest first, then by rank. Call it again after any change. */
void tl_ranges_sort(struct tl_ranges *ranges);
void tl_ranges_clear(struct tl_ranges *ranges);

/* The count of ranges that start at or before the address. */
size_t tl_ranges_up_to(const struct tl_ranges *ranges, uint64_t address);
/* The innermost range over the address, and of equal ones that of highest rank. Or NULL. */
struct tl_range *tl_ranges_find(const struct tl_ranges *ranges, uint64_t address);
/* The next range outward that covers the address too, or NULL. */
struct tl_range *tl_ranges_outward(const struct tl_ranges *ranges, const struct tl_range *range,
				   uint64_t address);

#endif
