/* What the markers in a measured program ask for: pauses, and regions. */
#ifndef CLI_STAT_MARKERS_H
#define CLI_STAT_MARKERS_H

#include "stat/result.h"

struct pauses {
	struct tally_meter *meter; /* NULL between runs */
	bool paused;
	uint64_t since, paused_ns;
};

/* A listener's on_switch, with the pauses as its context. */
void pauses_switch(bool on, void *context);
/* The time spent paused since the last call. */
uint64_t pauses_take(struct pauses *pauses, uint64_t now);

/* Gives the result its regions and their notes. The listener must outlast it. */
void result_add_regions(struct result *result, struct tally_listener *listener);

#endif
