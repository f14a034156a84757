/* Why perf_event_open said no. Its few errnos each have several causes, told apart by probing. */
#ifndef TL_COUNT_REFUSAL_H
#define TL_COUNT_REFUSAL_H

#include "event/event.h"

#include <sys/types.h>

struct tl_attempt {
	const char *spec;
	struct perf_event_attr attr;
	pid_t pid; /* a thread, 0 for this one, -1 for a CPU, or the descriptor of a cgroup */
	int cpu;
	unsigned long flags;
	size_t position;     /* how many members of its group were opened before it */
	bool modes_narrowed; /* kernel mode was wanted, refused, and then left out */
};

struct tally_error *tl_refusal(struct tally_machine *machine, const struct tl_attempt *attempt,
			       int errnum);

/* Whether another attribute opens in the same place, outside any group. */
bool tl_opens_alone(const struct tl_attempt *attempt, const struct perf_event_attr *attr);

/* kernel.perf_event_paranoid, or 2 if it cannot be read. */
int tl_paranoid_level(const struct tally_machine *machine);

#endif
