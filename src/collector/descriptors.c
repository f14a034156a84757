/*
 * A counter dies with its descriptor. Ours have high numbers, out of the way of open() and of a
 * shell's redirections, and survive a program that closes all that it does not know.
 */
#include "base/util.h"
#include "collector/collector.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
	HIGHEST_BASE = 1024, /* each fork copies the table up to the highest descriptor */
	MAX_HIDDEN = 16384
};

static int base = INT_MAX;
static _Atomic int end;
/* Of the file, or 0. A number that was closed behind our back may be the program's by now. */
static _Atomic uint64_t identities[MAX_HIDDEN];

static uint64_t identity_of(int fd)
{
	struct stat status;
	return fstat(fd, &status) < 0 ? 0
				      : ((uint64_t)status.st_dev << 32 ^ status.st_ino) << 1 | 1;
}

static void forget(int fd)
{
	if (fd >= base && fd - base < MAX_HIDDEN && tl_is_collecting())
		identities[fd - base] = 0;
}

void tl_descriptors_prepare(void)
{
	struct rlimit limit = {0};
	getrlimit(RLIMIT_NOFILE, &limit);
	end = base = (int)TL_MIN(limit.rlim_cur / 2, HIGHEST_BASE);
}

int tl_descriptor_hide(int fd)
{
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, base);
	TL_ORIGINAL(close)(fd);
	if (moved >= 0 && moved - base >= MAX_HIDDEN)
		TL_ORIGINAL(close)(moved);
	if (moved < 0 || moved - base >= MAX_HIDDEN)
		return -EMFILE;
	identities[moved - base] = identity_of(moved);
	end = TL_MAX(end, moved + 1);
	return moved;
}

bool tl_descriptor_is_hidden(int fd)
{
	return fd >= base && fd < end && identities[fd - base] &&
	       identities[fd - base] == identity_of(fd);
}

void tl_descriptors_drop(int kept)
{
	for (int fd = base; fd < end; fd++)
		if (fd != kept && tl_descriptor_is_hidden(fd))
			close(fd);
}

/* The linker sends libtally's calls of tl_perf_open() here. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __real_tl_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
			unsigned long flags);
__typeof__(__real_tl_perf_open) __wrap_tl_perf_open;

int __wrap_tl_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
			unsigned long flags)
{
	int fd = __real_tl_perf_open(attr, pid, cpu, leader, flags);
	return fd < 0 ? fd : tl_descriptor_hide(fd);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static bool is_protected(int fd)
{
	return !tl_thread_is_busy() && tl_descriptor_is_hidden(fd) && tl_is_collecting();
}

TL_STAND_IN int close(int fd)
{
	if (is_protected(fd))
		return 0;
	forget(fd);
	return TL_ORIGINAL(close)(fd);
}

/* A program that asks for one of our numbers gets it. */
TL_STAND_IN int dup2(int from, int to)
{
	int result = TL_ORIGINAL(dup2)(from, to);
	if (from != to)
		forget(result);
	return result;
}

TL_STAND_IN int dup3(int from, int to, int flags)
{
	int result = TL_ORIGINAL(dup3)(from, to, flags);
	forget(result);
	return result;
}

TL_STAND_IN int close_range(unsigned first, unsigned last, int flags)
{
	for (int fd = base; fd < end && (unsigned)fd <= last; fd++) {
		if ((unsigned)fd < first || !is_protected(fd))
			continue;
		if ((unsigned)fd > first && syscall(SYS_close_range, first, fd - 1, flags) < 0)
			return -1;
		if ((unsigned)fd == last)
			return 0;
		first = (unsigned)fd + 1;
	}
	return (int)syscall(SYS_close_range, first, last, flags);
}

TL_STAND_IN void closefrom(int first)
{
	first = TL_MAX(first, 0);
	if (close_range((unsigned)first, UINT_MAX, 0) == 0)
		return;
	for (long fd = first, limit = sysconf(_SC_OPEN_MAX); fd < limit;
	     fd++) /* before Linux 5.9 */
		close((int)fd);
}
