/*
 * A process that starts the commands. The kernel counts what a child had before its exec towards
 * its peak memory, so commands are forked from a copy of this program that has loaded nothing.
 */
#ifndef CLI_COMPARE_LAUNCHER_H
#define CLI_COMPARE_LAUNCHER_H

#include "common/waiting.h"

struct launcher {
	struct waiter waiter;
	pid_t pid;
	int socket;
	uint64_t inherited_bytes; /* a peak up to this may be the launcher's */
};

struct ending {
	uint64_t elapsed_ns;
	struct tally_exit exit;
	bool interrupted;
};

/* Commands read from /dev/null, and write there or with `show_output` to our stderr. */
void launcher_start(struct launcher *launcher, char **const *commands, bool show_output);
void launcher_stop(struct launcher *launcher);

/* These go in pairs. The second exits with 126 or 127 if the command cannot be run. */
pid_t launcher_hold(struct launcher *launcher, size_t command);
struct ending launcher_run(struct launcher *launcher);

#endif
