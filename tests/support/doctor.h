/* Running tally doctor. */
#ifndef TESTS_DOCTOR_H
#define TESTS_DOCTOR_H

#include "support/shell.h"

/* The JSON report, after some shell commands, under the words of tests/programs/confined.c. */
json_t *doctor(const char *preamble, const char *confinement);

/* "STATUS: DETAIL | FIX" of one check. */
const char *finding(json_t *report, const char *name);

#endif
