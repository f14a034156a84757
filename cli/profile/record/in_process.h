/* `tally record --in-process`. */
#ifndef CLI_RECORD_IN_PROCESS_H
#define CLI_RECORD_IN_PROCESS_H

#include "profile/record/request.h"

#include <tally/collector.h>

/* Sets the environment so that the command loads the collector. Exits if it could not. */
struct tally_collector *prepare_collector(const struct record_request *request,
					  const struct tally_events *events);

#endif
