/* Made-up results of `tally stat`, and running the commands that read them. */
#ifndef TESTS_SAVED_H
#define TESTS_SAVED_H

#include "support/stat.h"

/* Elements of "counts" that cover 1000 ns. A half-width of 0 is no interval. */
char *exact_json(const char *event, uint64_t value);
char *estimate_json(const char *event, uint64_t value, uint64_t half_width);
/* "raw" has a value; "not-counted" and "unsupported" have none. */
char *partial_json(const char *event, const char *status);

/* A document and a newline. `more` is further keys, each after a comma. */
char *result_json(const char *counts, uint64_t elapsed_ns, const char *more);

/* Seeded noise with mean 0 and deviation 1. */
double normal_noise(uint64_t *seed);

/* Parses the standard output of a run that must have exited with `status`. */
json_t *output_of(struct outcome outcome, int status);

/* The measure of a comparison's command by its name. */
json_t *measure_in(json_t *comparison, size_t command, const char *name);
/* Whether any measure of any command is called higher or lower. */
bool has_alarm(json_t *comparison);

/* Asserts that tally fails by itself and writes no result, with both parts in its message. */
#define assert_refused(call, part, other_part)              \
	do {                                                \
		struct outcome refusal = (call);            \
		assert_contains(refusal.err, (part));       \
		assert_contains(refusal.err, (other_part)); \
		assert_string_equal(refusal.out, "");       \
		assert_int_equal(refusal.status, 125);      \
	} while (0)

#endif
