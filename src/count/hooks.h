/* How a sampler takes part in its meter's attach. A plain meter has no hooks. */
#ifndef TL_COUNT_HOOKS_H
#define TL_COUNT_HOOKS_H

#include "count/plan.h"
#include "count/refusal.h"

struct tl_hooks {
	/* Opens a counter in the meter's place, and leaves the attribute that it used. */
	int (*open)(struct tl_hooks *, const struct tl_group *, size_t counter, struct tl_attempt *,
		    int leader);
	/* Why that failed, or NULL if counting alone would have failed too. */
	struct tally_error *(*refusal)(struct tl_hooks *, const struct tl_attempt *, int errnum);
	/* Every site is open and stopped. An attach that has to start again calls both again. */
	struct tally_error *(*opened)(struct tl_hooks *);
	void (*closing)(struct tl_hooks *);
};

#endif
