/*
 * A log for a pipe or a socket goes to memory first. The program may be its own reader, so no call
 * may wait for room there; the log's thread does.
 */
#ifndef PMC_LIB_SPOOL_H
#define PMC_LIB_SPOOL_H

#include <sys/types.h>

struct spool {
	int memory, out; /* -1 if the log needs no spool */
	off_t sent;
};

/* Gives the descriptor to write the log to, or -1. */
int spool_open(struct spool *spool, int fd);
/* Blocks until all that is in memory has been passed on. */
int spool_send(struct spool *spool);
void spool_close(struct spool *spool);

#endif
