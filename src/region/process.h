/* What the markers of all threads share. It is the library's only global state of its own. */
#ifndef TL_REGION_PROCESS_H
#define TL_REGION_PROCESS_H

#include "base/error.h"
#include "region/ledger.h"

#include <pthread.h>
#include <tally/metric.h>

enum tl_marker_state {
	TL_MARKERS_OFF,
	TL_MARKERS_UNDECIDED,
	TL_MARKERS_ON
};

struct tl_process {
	_Atomic int state;
	pthread_mutex_t lock; /* for setting up, the list of events, and notes */
	struct tl_ledger *ledger;
	struct tally_events *events;
	size_t event_count;
	struct tally_metrics *metrics; /* only without a listener */
	char *output;                  /* likewise */
	bool is_forked;
};

extern struct tl_process tl_process __attribute__((visibility("hidden")));

/* Looks at the environment, once. False if markers are to do nothing. */
bool tl_process_decide(void);

/* A note for the report; past TL_LEDGER_NOTES they are dropped. Takes the lock. */
TL_PRINTF(1) void tl_process_note(const char *format, ...);
/* Notes an error, if there is one, and frees it. Gives whether there was. */
bool tl_process_failed(struct tally_error *error);

/* markers.c: forgets the calling thread's regions, in the child of a fork. */
void tl_markers_forget(void);

/* save.c: writes the ledger to the process's output, as `tally stat --json` would. */
struct tally_error *tl_process_save(void);

#endif
