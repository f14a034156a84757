/* Errors: each names its cause and, where one is known, the smallest fix. */
#ifndef TALLY_ERROR_H
#define TALLY_ERROR_H

#include <tally/api.h>

TALLY_BEGIN_DECLS

enum tally_error_code {
	TALLY_ERROR_NO_MEMORY = 1,
	TALLY_ERROR_INVALID,     /* a bad argument, or a call in the wrong state */
	TALLY_ERROR_SYNTAX,      /* text or a file is malformed */
	TALLY_ERROR_UNKNOWN,     /* nothing has that name */
	TALLY_ERROR_UNSUPPORTED, /* the machine, or some of the target's CPUs, cannot do it */
	TALLY_ERROR_PERMISSION,  /* this user may not */
	TALLY_ERROR_POLICY,      /* a system-call filter or a security module forbids it */
	TALLY_ERROR_NO_ROOM,     /* too few counters */
	TALLY_ERROR_LIMIT,       /* a resource limit of the process, or a stated limit of Tally */
	TALLY_ERROR_NO_TARGET,   /* the thread, process, CPU or cgroup is not there */
	TALLY_ERROR_FORKED,      /* the object belongs to the parent process */
	TALLY_ERROR_CANNOT_RUN,  /* a command could not be executed */
	TALLY_ERROR_SYSTEM,      /* another failed system call */
};

struct tally_error {
	enum tally_error_code code;
	int errnum;          /* the errno behind it, or 0 */
	const char *message; /* the cause */
	const char *fix;     /* what to do about it, or NULL; may hold several lines */
	/* For a mistake in text: that text and the bytes at fault. Otherwise source is NULL. */
	const char *source;
	size_t offset, length;
};

TALLY_API void tally_error_free(struct tally_error *error);

TALLY_END_DECLS

#endif
