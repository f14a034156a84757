/* Finding running processes, to be the ids of a target. */
#ifndef TALLY_PROCESS_H
#define TALLY_PROCESS_H

#include <sys/types.h>
#include <tally/error.h>

TALLY_BEGIN_DECLS

struct tally_process_query {
	size_t size;
	pid_t pid; /* this process, or 0 */
	/* Those but the caller whose name, of up to 15 bytes, has this extended regex; or NULL. */
	const char *pattern;
	bool descendants; /* of all those, too */
};

/* Gives the living processes that match, in rising order. The caller frees *pids with free(). */
TALLY_API struct tally_error *tally_process_find(const struct tally_process_query *query,
						 pid_t **pids, size_t *count);

TALLY_END_DECLS

#endif
