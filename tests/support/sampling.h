/* Samplers for tests, and what they hand over. */
#ifndef TESTS_SAMPLING_H
#define TESTS_SAMPLING_H

#include "support/counting.h"

enum {
	HAUL_EVENTS = 8,
	HAUL_OVERFLOWS = 256
};

/* Start with all zero. Filling it is async-signal-safe. */
struct haul {
	uint64_t messages[TALLY_MESSAGE_SWITCH_OUT + 1]; /* by kind */
	uint64_t of_event[HAUL_EVENTS];
	uint64_t lost, latest_ns, out_of_order;
	size_t count; /* of all overflows; the first ones are kept, without what they point to */
	struct caught {
		struct tally_message message;
		struct tally_overflow overflow;
		struct tally_overflow_count counts[HAUL_EVENTS];
	} caught[HAUL_OVERFLOWS];
};

/* The handler that fills the haul that is its context. */
void add_to_haul(const struct tally_message *message, void *context);

/* These fail the test if they cannot. Options need no size. */
struct tally_sampler *sampler_of(const char *specs, struct tally_sampler_options options);
void configure(struct tally_sampler *sampler, size_t event, struct tally_overflow_options options);
/* Attaches to the calling thread, and starts. */
void start_sampling(struct tally_sampler *sampler);
/* Stops, and drains into the haul. */
void finish_sampling(struct tally_sampler *sampler, struct haul *haul);
struct tally_sampler_total total_at(struct tally_sampler *sampler, size_t event);
const char *sampler_notes(struct tally_sampler *sampler);

/* Samples the program `work` and all its descendants. Without `draining`, the reader is paused. */
void sample_work(struct tally_sampler *sampler, const char *steps, bool draining,
		 tally_message_handler *handler, void *context);

/* Makes SIGIO hand the calling thread's sampler's messages to a handler; NULL ends that. */
void catch_overflows(struct tally_sampler *sampler, tally_message_handler *handler, void *context);
/* How many SIGIOs of the calling thread were not its sampler's, since catch_overflows(). */
unsigned foreign_signals(void);

#endif
