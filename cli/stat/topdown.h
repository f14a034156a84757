/* The top-down tree, with bars and a sentence on what limits the program. */
#ifndef CLI_STAT_TOPDOWN_H
#define CLI_STAT_TOPDOWN_H

#include "stat/metrics.h"

/* Prints each core type's tree after a blank line; nothing if there is none. */
void topdown_print(FILE *out, const struct metric_view *view);

#endif
