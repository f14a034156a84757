#include "base/file.h"
#include "base/util.h"
#include "count/refusal.h"
#include "kernel/ring.h"

#include <errno.h>
#include <sys/resource.h>
#include <tally/trial.h>
#include <time.h>

enum {
	PERIOD = 1000000,
	RING_KIB = 512, /* what the kernel grants each user for each CPU, by default */
	PATIENCE_MS = 200
};

/* One for each encoding, since the thread may run on any core type. */
struct tap {
	int fd;
	struct tl_ring ring;
};

static struct tally_error *no_ring(struct tally_machine *machine, int errnum)
{
	if (errnum != EPERM)
		return tl_system_error(errnum, "cannot map a ring for samples");
	long long granted = 0;
	struct rlimit limit = {0};
	tl_read_number(tl_machine_root(machine), &granted, "proc/sys/kernel/perf_event_mlock_kb");
	getrlimit(RLIMIT_MEMLOCK, &limit);
	return tl_with_fix(tl_with_errno(tl_error(TALLY_ERROR_LIMIT,
						  "no locked memory is left for a ring of %d KiB: "
						  "kernel.perf_event_mlock_kb is %lld, and "
						  "RLIMIT_MEMLOCK is %llu KiB",
						  RING_KIB, granted,
						  (unsigned long long)limit.rlim_cur / 1024),
					 errnum),
			   "end this user's other profilers, or raise 'ulimit -l' or "
			   "kernel.perf_event_mlock_kb");
}

static struct tally_error *open_tap(struct tally_machine *machine, const struct tl_event *event,
				    const struct tl_encoding *encoding, struct tap *tap)
{
	unsigned modes = event->public.modes ? event->public.modes : TALLY_MODE_USER;
	struct tl_attempt attempt = {
		.spec = event->public.spec, .attr = tl_encoding_attr(encoding, modes), .cpu = -1};
	attempt.attr.sample_period = PERIOD;
	attempt.attr.sample_type = PERF_SAMPLE_IP;
	tap->fd = tl_perf_open(&attempt.attr, 0, -1, -1, 0);
	if (tap->fd == -EOPNOTSUPP)
		return tl_with_fix(
			tl_error(TALLY_ERROR_UNSUPPORTED,
				 "cannot sample '%s': the PMU %s has no overflow interrupt",
				 attempt.spec, encoding->public.pmu),
			"sample on cpu-clock, which uses a timer");
	if (tap->fd < 0)
		return tl_refusal(machine, &attempt, -tap->fd);
	size_t pages = (size_t)RING_KIB * 1024 / (size_t)sysconf(_SC_PAGESIZE);
	int result = tl_ring_map(tap->fd, pages, &tap->ring);
	return result < 0 ? no_ring(machine, -result) : NULL;
}

static bool has_sample(struct tap *taps, size_t count)
{
	struct perf_event_header record;
	for (size_t i = 0; i < count; i++)
		while (tl_ring_take(&taps[i].ring, &record, sizeof(record)))
			if (record.type == PERF_RECORD_SAMPLE)
				return true;
	return false;
}

static long long thread_time_ms(void)
{
	struct timespec now = {0};
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static struct tally_error *await_sample(const char *spec, struct tap *taps, size_t count)
{
	for (long long start = thread_time_ms(); thread_time_ms() - start < PATIENCE_MS;) {
		for (int i = 0; i < 100000; i++)
			__asm__ volatile("");
		if (has_sample(taps, count))
			return NULL;
	}
	return tl_with_fix(tl_error(TALLY_ERROR_UNSUPPORTED,
				    "'%s' opens for sampling, but gave no sample in %d ms of work",
				    spec, PATIENCE_MS),
			   "if it can be counted, a hypervisor or the firmware may not deliver its "
			   "interrupt: sample on cpu-clock");
}

struct tally_error *tally_try_sampling(const struct tally_events *events, size_t event)
{
	if (event >= tally_events_count(events))
		return tl_error(TALLY_ERROR_INVALID, "the list has no event %zu", event);
	const struct tl_event *wanted = tl_events_get(events, event);
	size_t count = wanted->public.encoding_count, tried = 0;
	if (!count)
		return tl_error(TALLY_ERROR_UNSUPPORTED, "this machine lacks '%s'",
				wanted->public.spec);
	struct tally_machine *machine = tl_events_machine(events);
	if (!tl_machine_is_live(machine))
		return tl_error(TALLY_ERROR_INVALID, "the events of a snapshot cannot be sampled");
	TL_AUTO_FREE struct tap *taps = calloc(count, sizeof(*taps));
	if (!taps)
		return tl_no_memory();
	struct tally_error *error = NULL;
	for (; tried < count && !error; tried++)
		error = open_tap(machine, wanted, &wanted->encodings[tried], &taps[tried]);
	if (!error)
		error = await_sample(wanted->public.spec, taps, count);
	for (size_t i = 0; i < tried; i++) {
		if (taps[i].ring.page)
			tl_ring_unmap(&taps[i].ring);
		tl_close_at(&taps[i].fd);
	}
	return error;
}
