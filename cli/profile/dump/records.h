/* The fields of each kind of record. */
#ifndef CLI_DUMP_RECORDS_H
#define CLI_DUMP_RECORDS_H

#include "profile/dump/line.h"
#include "profile/dump/tracepoints.h"

void dump_record(struct line *line, const struct tally_log *log, struct tracepoints *tracepoints,
		 const struct tally_log_record *record);

#endif
