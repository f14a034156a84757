/* Running a part of a command, which ends the process when it refuses its input. */
#ifndef TESTS_FUZZ_COMMAND_H
#define TESTS_FUZZ_COMMAND_H

#include "fuzz/fuzz.h"

/*
 * A refusal returns here, with its streams closed and its memory freed, as at an exit. So what libc
 * allocates at first use must be there already. Leaks of a part that returns are still found.
 */
void run_until_exit(void (*part)(void));

#endif
