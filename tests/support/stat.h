/* Running `tally stat` for its JSON. */
#ifndef TESTS_STAT_H
#define TESTS_STAT_H

#include "support/counting.h"
#include "support/shell.h"

/* For shell(): tally, run by an ordinary user. */
#define AS_NOBODY "confined nobody $(command -v tally)"

/* Runs `tally stat --json ARGUMENTS`, which must exit with 0. */
__attribute__((format(printf, 1, 2))) json_t *stat_json(const char *format, ...);

/* Parses the document of a run that must have exited with `status`. */
json_t *document_of(struct outcome outcome, int status);

/* The value of an element of "counts", which must be exact. */
uint64_t exact_value(json_t *document, size_t event);

/* All of "notes" as one text. */
const char *notes_in(json_t *document);

/* Asserts that tally fails by itself, with `part` in its message. */
#define assert_stat_refuses(arguments, part)                                  \
	do {                                                                  \
		struct outcome refusal = shell("tally stat %s", (arguments)); \
		assert_contains(refusal.err, (part));                         \
		assert_int_equal(refusal.status, 125);                        \
	} while (0)

#endif
