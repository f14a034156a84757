/* What `tally record` says when it ends. */
#ifndef CLI_RECORD_SUMMARY_H
#define CLI_RECORD_SUMMARY_H

#include "profile/record/request.h"

#include <tally/recorder.h>

/* Prints the samples, the size and what is missing, each with its remedy, to stderr. */
void print_summary(const struct record_request *request, const struct tally_events *events,
		   const struct tally_recorder_totals *totals, uint64_t bytes);

#endif
