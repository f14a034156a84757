/* Keeping a command's output off the screen, and out of the tables. */
#ifndef CLI_TOP_CAPTURE_H
#define CLI_TOP_CAPTURE_H

#include "common/waiting.h"

struct capture {
	int fd; /* -1 if nothing is captured, or no more can come */
	size_t size;
	uint64_t dropped;       /* earlier bytes */
	char latest[64 * 1024]; /* not terminated */
};

/*
 * A held command. With a screen, what it would write to a terminal is captured, and it reads
 * nothing from one. Otherwise its standard output is our standard error.
 */
struct tally_command *capture_spawn(struct capture *capture, struct waiter *waiter, char **argv,
				    bool with_screen);
/* Takes what is waiting. */
void capture_read(struct capture *capture);
/* Passes on what was kept, once the terminal is free. */
void capture_replay(struct capture *capture);

#endif
