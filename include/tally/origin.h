/* Where this process runs, so that the results of a cluster's ranks can be told apart. */
#ifndef TALLY_ORIGIN_H
#define TALLY_ORIGIN_H

#include <tally/error.h>

TALLY_BEGIN_DECLS

struct tally_origin {
	char host[72];
	const char *job;     /* of the launcher, or NULL; lasts as the environment does */
	int64_t rank, ranks; /* from Open MPI, MPICH, PMIx or Slurm; -1 if unknown */
	int64_t pid;
	uint64_t reserved[4];
};

TALLY_API struct tally_origin tally_origin_here(void);

/* Replaces %h, %r and %p with the host, rank and process id, and %% with %. Free the path. */
TALLY_API struct tally_error *tally_origin_expand(const char *pattern, char **path);

TALLY_END_DECLS

#endif
