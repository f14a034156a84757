/* A plan, as the meter opens it. */
#ifndef TL_COUNT_PLAN_H
#define TL_COUNT_PLAN_H

#include "base/notes.h"
#include "event/event.h"

#include <tally/plan.h>

/* The most counters in one group, so that a snapshot of it fits on a signal handler's stack. */
enum {
	TL_MAX_GROUP = 64
};

/* One descriptor of a group. */
struct tl_counter {
	const struct tl_event *event; /* gives the modes and the name for messages */
	const struct tl_encoding *encoding;
};

/*
 * An event is in one group for each of its encodings; a software event within braces is in each
 * group of those braces. The groups of one event never count the same thing twice.
 */
struct tl_group {
	struct tally_group public;
	const struct tl_encoding *host; /* a member on the PMU that schedules the group */
	struct tl_counter *counters; /* the leader is first; the planner may add one of its own */
	size_t counter_count;
	size_t *events; /* these two are what public points to */
	size_t *counter_of;
};

struct tally_plan {
	struct tally_events *events;
	struct tl_group *groups; /* by set, then by first event; open pinned ones in this order */
	size_t group_count;
	struct tl_notes notes;
	struct tl_added_leader *added_leaders; /* a list; counters may point into it */
};

#endif
