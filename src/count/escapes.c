/*
 * When a task executes a set-user-ID, set-group-ID or unreadable file, the kernel closes its
 * counters just as if it had exited. So whenever a task leaves, we look whether it is still there.
 */
#include "base/file.h"
#include "base/util.h"
#include "count/meter.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
	MAX_WATCHED_THREADS = 64,
	RING_PAGES = 2
};

bool tl_escapes_matter(const struct tl_target *target)
{
	return target->start_at_exec || target->follow == TALLY_FOLLOW_ALL;
}

static bool ids_differ(const char *status, const char *label)
{
	const char *line = strstr(status, label);
	if (!line)
		return false;
	char *rest;
	unsigned long real = strtoul(line + strlen(label), &rest, 10);
	return real != strtoul(rest, NULL, 10);
}

/* An exec from another thread than the main one also leaves a task behind an ended id. */
static bool gained_privileges(pid_t tid)
{
	char path[64], status[8192];
	struct stat file;
	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	if (stat(path, &file) == 0 && file.st_uid != geteuid())
		return true;
	return tl_read_text(AT_FDCWD, status, sizeof(status), "%s", path) == 0 &&
	       (ids_differ(status, "\nUid:") || ids_differ(status, "\nGid:"));
}

static void look_for(struct tally_meter *meter, pid_t tid)
{
	struct tl_task_state state;
	if (tid <= 0 || !tl_task_state(tid, &state) || state.exiting || !gained_privileges(tid))
		return;
	/* The files of a task that has begun to exit since then belong to root as well. */
	if (!tl_task_state(tid, &state) || state.exiting)
		return;
	meter->watches.escapes++;
	memcpy(meter->watches.escaper, state.name, sizeof(state.name));
}

static void on_record(struct tally_meter *meter, const struct tl_watch *watch,
		      const struct tl_record *record)
{
	(void)watch;
	if (record->header.type == PERF_RECORD_READ)
		look_for(meter, (pid_t)record->tid);
}

static void on_hangup(struct tally_meter *meter, const struct tl_watch *watch)
{
	look_for(meter, watch->tid);
}

static void watch_thread(struct tally_meter *meter, pid_t tid)
{
	struct tl_watches *watches = &meter->watches;
	struct perf_event_attr follower = tl_dummy_attr(meter), own = follower;
	own.inherit = own.inherit_thread = 0;
	struct tl_watch watch = {.on_record = on_record, .on_hangup = on_hangup, .tid = tid};
	int fd = tl_watches_open(watches, own, tid, -1);
	if (fd < 0 || tl_watches_add(watches, watch, fd, 0) < 0 ||
	    meter->target.follow != TALLY_FOLLOW_ALL)
		return;
	/*
	 * Any one CPU will do. Being pinned, the event keeps its place in every context's list,
	 * which `inherit_stat` relies on.
	 */
	follower.inherit_stat = follower.pinned = 1;
	fd = tl_watches_open(watches, follower, tid, tally_cpuset_next(&meter->target.cpus, -1));
	if (fd >= 0)
		tl_watches_add(watches, (struct tl_watch){.on_record = on_record}, fd, RING_PAGES);
}

void tl_escapes_watch(struct tally_meter *meter)
{
	const struct tl_target *target = &meter->target;
	if (!tl_escapes_matter(target) || target->task_count > MAX_WATCHED_THREADS ||
	    !tl_watches_have_room(2 * target->task_count))
		return;
	for (size_t i = 0; i < target->task_count; i++)
		watch_thread(meter, target->tasks[i].tid);
}

struct tally_error *tl_escapes_report(struct tally_meter *meter)
{
	struct tl_watches *watches = &meter->watches;
	size_t count = watches->escapes;
	if (!count)
		return NULL;
	watches->escapes = 0;
	meter->missed_tasks += count;
	meter->lost_task = true;
	return tl_notes_add(&meter->notes,
			    "%zu process%s ('%s'%s) ran a set-user-ID or protected program, which "
			    "the kernel does not let a counter follow; that work is not in these "
			    "counts",
			    count, count == 1 ? "" : "es", watches->escaper,
			    count == 1 ? "" : " among them");
}
