/* Times rivals in turns, so that a change in the machine's speed hits them all alike. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <err.h>
#include <stdlib.h>
#include <tally/tally.h>
#include <time.h>

enum {
	ROUNDS = 301,
	MAX_RIVALS = 8
};

static inline void must(struct tally_error *error)
{
	if (error)
		errx(1, "%s", error->message);
}

static inline double now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static inline double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return values[count / 2];
}

/* Each rival does its work `times` times in a call. Gives the median nanoseconds for one. */
static inline void race(void (*const *rivals)(int times), size_t count, int times, double *ns)
{
	static double taken[MAX_RIVALS][ROUNDS];
	for (size_t round = 0; round < ROUNDS; round++)
		for (size_t i = 0; i < count; i++) {
			size_t rival = (i + round) % count;
			double start = now_ns();
			rivals[rival](times);
			taken[rival][round] = (now_ns() - start) / times;
		}
	for (size_t i = 0; i < count; i++)
		ns[i] = median(taken[i], ROUNDS);
}

#endif
