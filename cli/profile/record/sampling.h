/* The events and the sampler that a request asks for. Each function exits on failure. */
#ifndef CLI_RECORD_SAMPLING_H
#define CLI_RECORD_SAMPLING_H

#include "profile/record/request.h"

#include <tally/sampler.h>

/* *note is what the user should be told of the choice, or NULL. */
struct tally_events *record_events(const struct record_request *request, const char **note);

struct tally_sampler_options record_sampler_options(const struct record_request *request,
						    const struct tally_events *events);
struct tally_sampler *record_sampler(const struct record_request *request,
				     struct tally_events *events);

#endif
