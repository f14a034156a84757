#include "core/failure.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char cause[2048];

const char *pmc_error_np(void)
{
	return cause;
}

void remember_failure(int errnum, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	errno = errnum;
}

static int errno_of(const struct tally_error *error)
{
	switch (error->code) {
	case TALLY_ERROR_NO_MEMORY:
		return ENOMEM;
	case TALLY_ERROR_INVALID:
	case TALLY_ERROR_SYNTAX:
	case TALLY_ERROR_UNKNOWN:
		return EINVAL;
	case TALLY_ERROR_UNSUPPORTED:
		return EOPNOTSUPP;
	case TALLY_ERROR_PERMISSION:
	case TALLY_ERROR_POLICY:
		return EPERM;
	case TALLY_ERROR_NO_ROOM:
		return ENOSPC;
	case TALLY_ERROR_NO_TARGET:
		return ESRCH;
	default:
		return error->errnum ? error->errnum : EIO;
	}
}

void remember_error(struct tally_error *error)
{
	int errnum = errno_of(error);
	remember_failure(errnum, "%s%s%s", error->message, error->fix ? "\n" : "",
			 error->fix ? error->fix : "");
	tally_error_free(error);
	errno = errnum;
}
