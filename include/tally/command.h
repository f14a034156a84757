/*
 * A command to measure: a child process that waits before its exec, so that a meter can be
 * attached to it with start_at_exec.
 */
#ifndef TALLY_COMMAND_H
#define TALLY_COMMAND_H

#include <sys/types.h>
#include <tally/error.h>

TALLY_BEGIN_DECLS

struct tally_command;

struct tally_command_options {
	size_t size;
	/* Runs in the child before it waits, to set signal masks, limits or descriptors. */
	void (*prepare)(void *context);
	void *context;
};

struct tally_exit {
	int status; /* as a shell gives it: 128 + the signal if it was killed */
	int signal; /* 0 unless it was killed */
	/* Of the command and the descendants that it waited for. */
	uint64_t user_ns, system_ns, peak_memory_bytes;
};

/* `argv` ends with NULL, and argv[0] is looked up in PATH. */
TALLY_API struct tally_error *tally_command_new(char *const *argv,
						const struct tally_command_options *options,
						struct tally_command **command);
/* Ends a command that was never run. One that is running runs on, and is the caller's to reap. */
TALLY_API void tally_command_free(struct tally_command *command);

TALLY_API pid_t tally_command_pid(const struct tally_command *command);

/*
 * Gives the error of tally_command_run() beforehand, if the program is missing or may not be run.
 * It looks from the caller's folder and PATH, whatever `prepare` did. The exec may still fail.
 */
TALLY_API struct tally_error *tally_command_check(const struct tally_command *command);

/* Lets the command exec. If it cannot, the error is TALLY_ERROR_CANNOT_RUN with its errno. */
TALLY_API struct tally_error *tally_command_run(struct tally_command *command);

/* Without `block`, *exit is NULL while the command runs. It lasts as long as the command. */
TALLY_API struct tally_error *tally_command_wait(struct tally_command *command, bool block,
						 const struct tally_exit **exit);

TALLY_END_DECLS

#endif
