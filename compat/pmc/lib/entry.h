/* What every call of libpmc starts with: the lock, and the checks of its handle. */
#ifndef PMC_LIB_ENTRY_H
#define PMC_LIB_ENTRY_H

#include "core/unit.h"

/* Holds the lock until the end of the scope. */
#define LOCKED() __attribute__((cleanup(leave), unused)) int locked = enter()
/* The same, and fails the call if pmc_init() has not succeeded. */
#define ENTER()   \
	LOCKED(); \
	TRY(check_initialized())

int enter(void);
void leave(int *locked);
int check_initialized(void);

/* A PMC that is on its own, or in a committed group. */
int find_usable(pmc_id_t id, struct counter **pmc);
/* The unit that a PMC stands for. Another member of a group is ENOTTY. */
int find_unit(pmc_id_t id, struct unit **unit);

struct snapshot {
	pmc_value_t values[PMC_GROUP_MAX_MEMBERS];
	uint64_t enabled_ns, running_ns;
};

/* groups.c */
int take_snapshot(struct unit *unit, struct snapshot *snapshot);
void groups_forget(void);
/* logfile.c */
void logfile_forget(void);
/* Has the log's thread look again at what is running. */
void logfile_wake(void);

#endif
