/*
 * One thread stands in for the kernel: it owns the contexts and runs every call, while the caller
 * waits with its signals blocked. So a signal handler may make calls, and a thread that counts
 * itself does not count their work. The thread lives for as long as there are contexts.
 */
#ifndef PERFMON_SERVICE_H
#define PERFMON_SERVICE_H

#include "context.h"

struct call {
	int (*run)(struct context *context, struct call *call);
	bool creates; /* `run` gets a new context, and the call returns its descriptor */
	int fd;
	void *items;
	int count;
	pid_t caller;
};

/* Returns as a system call does. */
int service_call(struct call call);

#endif
