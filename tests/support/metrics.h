/* Metrics on a snapshot, evaluated on counts that the test makes up. */
#ifndef TESTS_METRICS_H
#define TESTS_METRICS_H

#include "support/test.h"

enum {
	RIG_MAX_EVENTS = 1024,
	RIG_NS = 2000000000 /* how long every rig has run */
};

struct rig {
	struct tally_events *events;
	struct tally_metrics *metrics;
	struct tally_reading readings[RIG_MAX_EVENTS];
};

/* `tables` may be NULL for none. The rig lasts until the next one is made. */
struct rig *rig_new(const char *snapshot, const char *tables);

/* Writes the text to a file called my.metrics, and adds that. */
struct tally_error *rig_add_text(struct rig *rig, const char *text);

struct tally_reading exact_reading(uint64_t value);
/* Gives the reading to every event with this spec, as names compare; returns how many there are. */
size_t rig_set(struct rig *rig, const char *spec, struct tally_reading reading);

/* The first metric with this name, as names compare. Fails if there is none. */
size_t rig_find(const struct rig *rig, const char *name);
struct tally_metric_result rig_result(const struct rig *rig, const char *name);

/* The specs of all events, and all notes, each followed by a space. */
const char *rig_specs(const struct rig *rig);
const char *rig_notes(const struct rig *rig);

#define assert_near(value, wanted, tolerance)                                                \
	do {                                                                                 \
		double miss = (value) - (wanted);                                            \
		if (!(miss <= (tolerance) && -miss <= (tolerance)))                          \
			FAIL("%s is %g, not %g", #value, (double)(value), (double)(wanted)); \
	} while (0)

#endif
