/* Counters as OpenMetrics, or in the older text format of Prometheus. */
#ifndef CLI_SERVE_EXPOSITION_H
#define CLI_SERVE_EXPOSITION_H

#include "serve/watchlist.h"

/* Reads every meter once, and gives malloc'ed text. */
char *expose(struct watchlist *list, bool open_metrics, size_t *length);

#endif
