#include "fake/faults.h"

#include "kernel/perf.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>

static __thread long countdown = -1;
static __thread const char *failed;
static atomic_long mappings;

void fail_after(long calls)
{
	countdown = calls;
	failed = NULL;
}

bool stop_failing(void)
{
	countdown = -1;
	return failed;
}

long live_mappings(void)
{
	return mappings;
}

const char *failed_call(void)
{
	return failed;
}

long pause_failing(void)
{
	long calls = countdown;
	countdown = -1;
	return calls;
}

void resume_failing(long calls)
{
	countdown = calls;
}

static bool is_due(const char *name)
{
	if (countdown < 0 || countdown--)
		return false;
	errno = ENOMEM;
	failed = name;
	return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WRAP(type, name, failure, parameters, arguments)                  \
	type __real_##name parameters;                                    \
	type __wrap_##name parameters;                                    \
	type __wrap_##name parameters                                     \
	{                                                                 \
		return is_due(#name) ? failure : __real_##name arguments; \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(char *, strndup, NULL, (const char *text, size_t most), (text, most))
WRAP(int, vasprintf, -1, (char **text, const char *format, va_list args), (text, format, args))
WRAP(FILE *, open_memstream, NULL, (char **text, size_t *length), (text, length))
WRAP(locale_t, newlocale, NULL, (int mask, const char *name, locale_t base), (mask, name, base))
WRAP(char *, realpath, NULL, (const char *path, char *real), (path, real))
WRAP(FILE *, fopen, NULL, (const char *path, const char *mode), (path, mode))
WRAP(FILE *, fdopen, NULL, (int fd, const char *mode), (fd, mode))
WRAP(DIR *, opendir, NULL, (const char *path), (path))
WRAP(DIR *, fdopendir, NULL, (int fd), (fd))
WRAP(int, fstat, -1, (int fd, struct stat *status), (fd, status))
WRAP(ssize_t, write, -1, (int fd, const void *bytes, size_t size), (fd, bytes, size))
WRAP(ssize_t, pwrite, -1, (int fd, const void *bytes, size_t size, off_t at), (fd, bytes, size, at))
WRAP(int, rename, -1, (const char *from, const char *to), (from, to))
WRAP(int, renameat, -1, (int from_dir, const char *from, int to_dir, const char *to), (from_dir, from, to_dir, to))
WRAP(int, socket, -1, (int domain, int type, int protocol), (domain, type, protocol))
WRAP(int, epoll_ctl, -1, (int set, int change, int fd, struct epoll_event *event), (set, change, fd, event))
WRAP(int, socketpair, -1, (int domain, int type, int protocol, int *ends), (domain, type, protocol, ends))
WRAP(int, eventfd, -1, (unsigned first, int flags), (first, flags))
WRAP(int, epoll_create1, -1, (int flags), (flags))
WRAP(int, pthread_create, EAGAIN, (pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *), void *context), (thread, attr, run, context))
WRAP(int, tl_perf_open, -ENOMEM, (const struct perf_event_attr *attr, pid_t pid, int cpu, int leader, unsigned long flags), (attr, pid, cpu, leader, flags))
WRAP(int, tl_perf_enable, -EIO, (int fd), (fd))
WRAP(int, tl_perf_disable, -EIO, (int fd), (fd))
WRAP(int, tl_perf_id, -EIO, (int fd, uint64_t *id), (fd, id))
WRAP(int, tl_perf_set_output, -EIO, (int fd, int ring_fd), (fd, ring_fd))
WRAP(ssize_t, tl_perf_read, -EIO, (int fd, void *buffer, size_t size), (fd, buffer, size))

int __wrap_fsync(int fd);
pid_t __real_fork(void);
pid_t __wrap_fork(void);
int __wrap_asprintf(char **text, const char *format, ...);
int __real_openat(int dir, const char *path, int flags, ...);
int __wrap_openat(int dir, const char *path, int flags, mode_t mode);
int __wrap_open(const char *path, int flags, mode_t mode);
void *__real_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);
void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);
int __real_munmap(void *address, size_t size);
int __wrap_munmap(void *address, size_t size);
/* clang-format on */

/* Hundreds of real ones would take long. */
int __wrap_fsync(int fd)
{
	(void)fd;
	return is_due("fsync") ? -1 : 0;
}

pid_t __wrap_fork(void)
{
	pid_t child = is_due("fork") ? -1 : __real_fork();
	if (!child)
		stop_failing();
	return child;
}

int __wrap_asprintf(char **text, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	int length = __wrap_vasprintf(text, format, args);
	va_end(args);
	return length;
}

int __wrap_openat(int dir, const char *path, int flags, mode_t mode)
{
	return is_due("open") ? -1 : __real_openat(dir, path, flags, mode);
}

int __wrap_open(const char *path, int flags, mode_t mode)
{
	return __wrap_openat(AT_FDCWD, path, flags, mode);
}

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *memory = is_due("mmap") ? MAP_FAILED
				      : __real_mmap(address, size, protection, flags, fd, offset);
	mappings += memory != MAP_FAILED;
	return memory;
}

int __wrap_munmap(void *address, size_t size)
{
	mappings--;
	return __real_munmap(address, size);
}
