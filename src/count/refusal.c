#include "count/refusal.h"

#include "base/file.h"
#include "base/util.h"
#include "kernel/perf.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/hw_breakpoint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define PARANOID "proc/sys/kernel/perf_event_paranoid"

int tl_paranoid_level(const struct tally_machine *machine)
{
	long long level = 2;
	tl_read_number(tl_machine_root(machine), &level, PARANOID);
	return (int)level;
}

bool tl_opens_alone(const struct tl_attempt *attempt, const struct perf_event_attr *attr)
{
	struct perf_event_attr alone = *attr;
	alone.disabled = 1;
	alone.enable_on_exec = 0;
	TL_AUTO_CLOSE int fd = tl_perf_open(&alone, attempt->pid, attempt->cpu, -1, attempt->flags);
	return fd >= 0;
}

/* The kernel rejects unknown flags before all else, so any other answer is not the kernel's. */
static bool is_intercepted(const struct tl_attempt *attempt)
{
	TL_AUTO_CLOSE int fd = tl_perf_open(&attempt->attr, 0, -1, -1, 1UL << 30);
	return fd != -EINVAL;
}

/* Capabilities count only in the first user namespace, whose map is the identity. */
static bool is_privileged(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[2] = {0};
	char map[128];
	if (tl_read_text(AT_FDCWD, map, sizeof(map), "/proc/self/uid_map") == 0 &&
	    !strstr(map, "4294967295"))
		return false;
	syscall(SYS_capget, &header, sets);
	return sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN) ||
	       sets[1].effective & CAP_TO_MASK(CAP_PERFMON);
}

static struct tally_error *intercepted(struct tally_machine *machine, int errnum)
{
	if (errnum == ENOSYS && faccessat(tl_machine_root(machine), PARANOID, F_OK, 0) < 0)
		return tl_with_fix(tl_error(TALLY_ERROR_UNSUPPORTED,
					    "this kernel or sandbox has no perf_event_open"),
				   "use a Linux kernel built with CONFIG_PERF_EVENTS");
	return tl_with_fix(
		tl_error(TALLY_ERROR_POLICY,
			 "a policy filter (seccomp) blocks the perf_event_open system call with %s",
			 errnum == ENOSYS  ? "ENOSYS"
			 : errnum == EPERM ? "EPERM"
					   : "EACCES"),
		"allow perf_event_open in the seccomp profile of the container or service\n"
		"Docker: --cap-add PERFMON; systemd: SystemCallFilter=perf_event_open");
}

static struct tally_error *too_paranoid(const struct tl_attempt *attempt, const char *what,
					int level, int needed)
{
	return tl_with_fix(
		tl_error(TALLY_ERROR_PERMISSION,
			 "cannot count '%s': kernel.perf_event_paranoid is %d, which keeps "
			 "ordinary users from counting %s",
			 attempt->spec, level, what),
		"run 'sudo sysctl kernel.perf_event_paranoid=%d', or run with CAP_PERFMON", needed);
}

static struct tally_error *denied(struct tally_machine *machine, const struct tl_attempt *attempt)
{
	int level = is_privileged() ? -1 : tl_paranoid_level(machine);
	bool whole_cpu = attempt->pid == -1 || attempt->flags & PERF_FLAG_PID_CGROUP;
	if (whole_cpu && level > 0)
		return too_paranoid(attempt, "whole CPUs and cgroups", level, 0);
	struct tl_attempt own = *attempt;
	own.pid = 0;
	if (!whole_cpu && attempt->pid && tl_opens_alone(&own, &own.attr))
		return tl_with_fix(tl_error(TALLY_ERROR_PERMISSION,
					    "cannot count %d: it belongs to another user, or "
					    "runs with more privileges",
					    attempt->pid),
				   "run as its owner, as root, or with CAP_PERFMON");
	bool needs_kernel = !attempt->attr.exclude_kernel;
	if (level > 2)
		return too_paranoid(attempt, "anything", level, needs_kernel ? 1 : 2);
	if (level > 1 && needs_kernel)
		return too_paranoid(attempt, "in kernel mode", level, 1);
	if (level >= 0 && attempt->attr.type != PERF_TYPE_SOFTWARE)
		return tl_with_fix(tl_error(TALLY_ERROR_PERMISSION,
					    "the kernel keeps '%s' for privileged users",
					    attempt->spec),
				   "run as root, or with CAP_PERFMON");
	return tl_with_fix(tl_error(TALLY_ERROR_POLICY,
				    "a security policy (SELinux, AppArmor or lockdown), or the "
				    "event's own driver, forbids counting '%s'",
				    attempt->spec),
			   "look for the denial in the kernel's log or the audit log");
}

static struct tally_error *bad_breakpoint(const struct tl_attempt *attempt)
{
	struct perf_event_attr both = attempt->attr;
	both.bp_type = HW_BREAKPOINT_RW;
	if (attempt->attr.bp_type == HW_BREAKPOINT_R && tl_opens_alone(attempt, &both))
		return tl_with_fix(tl_error(TALLY_ERROR_UNSUPPORTED,
					    "this CPU cannot watch reads alone, as '%s' asks",
					    attempt->spec),
				   "watch reads and writes with :rw");
	return tl_with_fix(
		tl_error(TALLY_ERROR_UNSUPPORTED, "the kernel cannot watch '%s'", attempt->spec),
		"use an address that is a multiple of the length, as in mem:0x404044/4:w");
}

static struct tally_error *invalid(struct tally_machine *machine, const struct tl_attempt *attempt)
{
	struct perf_event_attr other = attempt->attr;
	if (attempt->position && tl_opens_alone(attempt, &other))
		return tl_with_fix(tl_error(TALLY_ERROR_NO_ROOM,
					    "'%s' does not fit in its group: the PMU takes only "
					    "the %zu events before it",
					    attempt->spec, attempt->position),
				   "move it to a group of its own");
	other.inherit_thread = 0;
	if (attempt->attr.inherit_thread && tl_opens_alone(attempt, &other))
		return tl_with_fix(tl_error(TALLY_ERROR_UNSUPPORTED,
					    "this kernel cannot follow new threads without "
					    "following child processes too"),
				   "follow both or neither, or use Linux 5.13 or later");
	if (other.type == PERF_TYPE_BREAKPOINT)
		return bad_breakpoint(attempt);
	if (attempt->modes_narrowed && other.type >= PERF_TYPE_MAX)
		return too_paranoid(attempt, "in kernel mode, which this event cannot leave out",
				    tl_paranoid_level(machine), 1);
	other.exclude_user = other.exclude_kernel = other.exclude_hv = 0;
	if (memcmp(&other, &attempt->attr, sizeof(other)) != 0 && tl_opens_alone(attempt, &other))
		return tl_with_fix(tl_error(TALLY_ERROR_UNSUPPORTED,
					    "'%s' cannot tell user mode from kernel mode",
					    attempt->spec),
				   "leave out the modifiers u, k and h");
	return tl_with_fix(tl_error(TALLY_ERROR_UNSUPPORTED,
				    "the kernel's driver rejects the encoding of '%s'",
				    attempt->spec),
			   "'tally encode' shows the encoding; 'tally list' shows the events here");
}

static struct tally_error *out_of_descriptors(void)
{
	struct rlimit limit = {0};
	getrlimit(RLIMIT_NOFILE, &limit);
	return tl_with_fix(tl_error(TALLY_ERROR_LIMIT,
				    "this process has used its limit of %llu file descriptors",
				    (unsigned long long)limit.rlim_cur),
			   "raise it with 'ulimit -n'");
}

static struct tally_error *diagnose(struct tally_machine *machine, const struct tl_attempt *attempt,
				    int errnum)
{
	const char *spec = attempt->spec;
	if (errnum == ENOENT && attempt->flags & PERF_FLAG_PID_CGROUP &&
	    attempt->attr.type == PERF_TYPE_SOFTWARE)
		return tl_with_fix(tl_error(TALLY_ERROR_NO_TARGET,
					    "the cgroup is gone, or has no perf_event controller"),
				   "some kernels start it only along with another: write +pids to "
				   "the top cgroup.subtree_control");
	switch (errnum) {
	case ENOSYS:
	case EPERM:
	case EACCES:
		if (is_intercepted(attempt))
			return intercepted(machine, errnum);
		if (errnum != ENOSYS)
			return denied(machine, attempt);
		/* fall through */
	case ENOENT:
	case EOPNOTSUPP:
	case ENODEV:
	case ENXIO:
		return tl_with_fix(
			tl_error(TALLY_ERROR_UNSUPPORTED, "this machine cannot count '%s'", spec),
			"'tally list' shows the events that it has");
	case EINVAL:
	case E2BIG:
		return invalid(machine, attempt);
	case ENOSPC:
		if (attempt->attr.type != PERF_TYPE_BREAKPOINT)
			return tl_error(TALLY_ERROR_NO_ROOM, "no counter is left for '%s'", spec);
		return tl_with_fix(tl_error(TALLY_ERROR_NO_ROOM,
					    "no debug register is left for '%s': most CPUs have "
					    "4, and the kernel does not multiplex them",
					    spec),
				   "let the breakpoints take turns, in event sets (--set)");
	case EBUSY:
		return tl_with_fix(tl_error(TALLY_ERROR_NO_ROOM,
					    "cannot count '%s': its PMU is held elsewhere", spec),
				   "end the profiler or hypervisor that has it for itself");
	case ESRCH:
		return tl_error(TALLY_ERROR_NO_TARGET, "thread %d has ended", attempt->pid);
	case EMFILE:
		return out_of_descriptors();
	default:
		return tl_system_error(errnum, "cannot count '%s'", spec);
	}
}

struct tally_error *tl_refusal(struct tally_machine *machine, const struct tl_attempt *attempt,
			       int errnum)
{
	return tl_with_errno(diagnose(machine, attempt, errnum), errnum);
}
