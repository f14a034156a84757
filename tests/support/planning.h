/* Making plans for tests, and writing them as text. */
#ifndef TESTS_PLANNING_H
#define TESTS_PLANNING_H

#include "support/test.h"

#include <tally/plan.h>

/*
 * The events of a snapshot, or of this machine for NULL. `batches` are lists of specs between
 * semicolons; one that starts with "=" holds operands, and one that starts with "N " is of set N.
 */
struct tally_events *events_of(const char *snapshot, const char *batches);

/* A list of `count` raw events whose codes count up from `first`. */
const char *raw_events(unsigned first, unsigned count);

/*
 * The plan's groups, as in "[a b]~ [c]D", and then each note after " # ". A group that takes turns
 * has "~", a pinned one "D" and one that never runs "!". "a=b" share a counter; "+a" was added.
 */
const char *plan_text(const char *snapshot, const char *batches);

/* The planner's error, or NULL. */
struct tally_error *plan_error(const char *snapshot, const char *batches, bool no_multiplexing);

#endif
