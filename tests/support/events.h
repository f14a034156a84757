/* Resolving specs on a snapshot, and asserting what comes of them. */
#ifndef TESTS_EVENTS_H
#define TESTS_EVENTS_H

#include "event/event.h"
#include "support/test.h"

/* An empty list. NULL stands for this machine, and for no tables, whatever the user imported. */
struct tally_events *events_on(const char *snapshot, const char *tables);

/* Adds the specs, which must be good, and gives the first of their events. */
const struct tl_event *add_events(struct tally_events *events, const char *specs);

/* The first event's encodings as "PMU@CPUS TYPE CONFIG[ CONFIG1]", between "; ". */
const char *encodings_of(struct tally_events *events, const char *specs);

#define assert_encodes(events, specs, expected) \
	assert_string_equal(encodings_of((events), (specs)), (expected))
#define assert_refused(events, specs, code, part) \
	assert_error(tally_events_add((events), (specs), NULL), TALLY_ERROR_##code, (part))

/* The text that the error for these specs points at. */
const char *fault_in(struct tally_events *events, const char *specs);

#endif
