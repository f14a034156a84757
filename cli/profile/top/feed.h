/* From a sampler to a profile, through a recorder whose log stays in memory. Failures exit. */
#ifndef CLI_TOP_FEED_H
#define CLI_TOP_FEED_H

#include <tally/recorder.h>
#include <tally/stacks.h>

struct feed {
	struct tally_sampler *sampler; /* borrowed, and attached to the target */
	struct tally_target target;
	int fd; /* the part of the log that has not been read */
	struct tally_log_writer *writer;
	struct tally_recorder *recorder;
	struct tally_log *log;
	struct tally_profile *profile;
	size_t events_declared;
	uint64_t mappings;
	uint64_t samples, lost, throttles; /* since the start */
};

/* Leaves the sampler as it is, started or not. */
struct tally_error *feed_open(struct feed *feed);
void feed_close(struct feed *feed);

/* Adds what is waiting to the profile, but for the newest, which may be out of order. */
void feed_pump(struct feed *feed);
/* Adds the newest too. */
void feed_catch_up(struct feed *feed);
/* Stops sampling, and adds all the rest. */
void feed_finish(struct feed *feed);

/* Forgets the profile's weights. The recorder and the profile may be new ones afterwards. */
void feed_forget(struct feed *feed);

#endif
