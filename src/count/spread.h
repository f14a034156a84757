/* How far a scaled count may be from the truth, judged by how its rate varied while it was seen. */
#ifndef TL_COUNT_SPREAD_H
#define TL_COUNT_SPREAD_H

#include <stdbool.h>
#include <stdint.h>

/* A stay on hardware, or several that one slice cannot tell apart. */
struct tl_visit {
	double count, ns;
};

/* Takes constant memory however long the run. All zero is empty; it may be copied. */
struct tl_spread {
	uint64_t slices;
	uint64_t unseen_ns, gap_ns, longest_gap_ns;
	struct tl_visit open;                          /* has not ended yet */
	struct tl_visit sum, busiest, idlest;          /* of those that have */
	double count_squares, ns_squares, count_by_ns; /* sums over them */
};

/* Adds the next slice of the run: `count` events in `seen_ns` on hardware, out of `total_ns`. */
void tl_spread_add(struct tl_spread *spread, uint64_t count, uint64_t seen_ns, uint64_t total_ns);

/*
 * How far below and above the scaled count (count * total / seen, over all slices) its 95%
 * interval reaches. False where the slices cannot support an interval.
 */
bool tl_spread_margins(const struct tl_spread *spread, double *below, double *above);

#endif
