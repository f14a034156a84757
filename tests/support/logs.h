/* Making logs of known content, and reading logs into something to compare. */
#ifndef TESTS_LOGS_H
#define TESTS_LOGS_H

#include "support/test.h"

#include <tally/log.h>

struct bytes {
	char *at; /* malloc'ed */
	size_t size;
};

struct bytes bytes_of(const char *path);

/* What reading a log gave. */
struct gist {
	bool refused, complete;
	uint64_t records, samples, lost, unknown, damaged, late;
	uint64_t steps_back; /* samples that were older than the one before */
	uint64_t hash;       /* of all that the samples hold, in their order */
	char notes[1024];    /* or the error */
};

struct gist gist_of_file(const char *path, const struct tally_log_options *options);
/* Feeds pieces of random sizes up to `largest`. */
struct gist gist_of_pieces(struct bytes bytes, size_t largest,
			   const struct tally_log_options *options);

extern const struct tally_log_options in_time_order;

/* The next record of this kind. Fails if there is none. */
const struct tally_log_record *next_of_kind(struct tally_log *log, enum tally_log_kind kind);

enum log_form {
	FORM_COMPRESSED = 1,
	FORM_STREAM = 2,
	FORM_COUNT = 4
};

enum {
	MADE_PID = 4242,
	MADE_START = 0x400000,
};

/* A writer with the event "cpu-clock:u", and with the process "made" and its map written. */
struct tally_log_writer *made_writer(const char *path, unsigned form);
/* Sample `index` has the time 1000 * (index + 1), and a chain that the index determines. */
struct tally_log_record made_sample(uint64_t index);
/* A finished log in a scratch folder. It is flushed after every `round` samples. */
const char *made_log(unsigned form, uint64_t samples, uint64_t round);

#endif
