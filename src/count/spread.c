/* docs/multiplexing.md explains the method. */
#include "count/spread.h"

#include "base/util.h"

enum {
	FEWEST_VISITS = 12,
	LONGEST_GAP_SHARE = 4 /* no gap may be longer than one part in so many of the run */
};

/* The 97.5th percentile of Student's t, by its series in 1 / freedom. */
static double student(double freedom)
{
	return 1.96 + (2.372 + (2.823 + 2.556 / freedom) / freedom) / freedom;
}

/* How many more events a visit saw than the mean rate would give it. */
static double excess(const struct tl_spread *spread, struct tl_visit visit)
{
	return visit.count - visit.ns * spread->sum.count / spread->sum.ns;
}

static void end_visit(struct tl_spread *spread)
{
	struct tl_visit visit = spread->open;
	if (visit.ns == 0)
		return;
	spread->open = (struct tl_visit){0};
	spread->sum.count += visit.count;
	spread->sum.ns += visit.ns;
	spread->count_squares += visit.count * visit.count;
	spread->ns_squares += visit.ns * visit.ns;
	spread->count_by_ns += visit.count * visit.ns;
	if (excess(spread, visit) >= excess(spread, spread->busiest))
		spread->busiest = visit;
	if (excess(spread, visit) <= excess(spread, spread->idlest))
		spread->idlest = visit;
}

void tl_spread_add(struct tl_spread *spread, uint64_t count, uint64_t seen_ns, uint64_t total_ns)
{
	spread->slices++;
	spread->open.count += (double)count;
	spread->open.ns += (double)seen_ns;
	if (seen_ns > 0)
		spread->gap_ns = 0;
	/* Slices of one stay are alike, and would pass for independent evidence. */
	if (seen_ns >= total_ns)
		return;
	end_visit(spread);
	spread->unseen_ns += total_ns - seen_ns;
	spread->gap_ns += total_ns - seen_ns;
	spread->longest_gap_ns = TL_MAX(spread->longest_gap_ns, spread->gap_ns);
}

bool tl_spread_margins(const struct tl_spread *spread, double *below, double *above)
{
	struct tl_spread all = *spread;
	end_visit(&all);
	if (all.sum.count == 0)
		return false;
	double visits = all.sum.ns * all.sum.ns / all.ns_squares; /* fewer, if of unlike length */
	double total_ns = all.sum.ns + (double)all.unseen_ns;
	if (visits < FEWEST_VISITS - 0.5 ||
	    (double)all.longest_gap_ns * LONGEST_GAP_SHARE > total_ns)
		return false;

	double rate = all.sum.count / all.sum.ns;
	double odds = (double)all.unseen_ns / all.sum.ns;
	double squares =
		all.count_squares - 2 * rate * all.count_by_ns + rate * rate * all.ns_squares;
	double variance = odds * (1 + odds) * squares * visits / (visits - 1);
	double margin = student(visits - 1) * __builtin_sqrt(TL_MAX(variance, 0));

	/* Even where all visits agree, a start or an end may hide in a gap. */
	double one_visit = all.sum.count / visits * TL_MIN(odds, 1);

	/* Bursts skew the error, so each side allows for one more of its most extreme visit. */
	*above = margin + TL_MAX(odds * excess(&all, all.busiest), one_visit);
	*below = margin + TL_MAX(odds * -excess(&all, all.idlest), one_visit);
	*below = TL_MIN(*below, odds * all.sum.count); /* what was seen did happen */
	return true;
}
