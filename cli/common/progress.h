/* A line on stderr that says how far long work has come. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* Shows "run 2 of 5" while it lasts: in place on a terminal, and otherwise only if `always`. */
void show_progress(const char *what, uint64_t done, uint64_t all, bool always);

/* Shows "reading: 40%" on a terminal, once the work has lasted a moment. Cheap to call often. */
void show_percent(const char *what, uint64_t done, uint64_t all);

/* Clears the line. */
void end_progress(void);

#endif
