/* The fields of tracepoints, found through the formats that a log carries. */
#ifndef CLI_DUMP_TRACEPOINTS_H
#define CLI_DUMP_TRACEPOINTS_H

#include "profile/dump/line.h"

#include <tally/log.h>

/* Starts zeroed. */
struct tracepoints {
	struct tracepoint *of_event;
	size_t count;
};

void tracepoints_clear(struct tracepoints *tracepoints);

/* False if the log has no usable format for the sample's event. */
bool dump_tracepoint(struct line *line, const struct tally_log *log,
		     struct tracepoints *tracepoints, const struct tally_log_record *record);

#endif
