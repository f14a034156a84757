#include "base/cpuset.h"
#include "base/util.h"
#include "count/meter.h"

#include <stdio.h>
#include <string.h>

/* Past this many descriptors, threads keep the names that they had at the attach. */
enum {
	MAX_DESCRIPTORS = 1024,
	RING_PAGES = 4
};

/* From `time` on, a thread has `name`, or else the name that `parent` had then. */
struct tl_naming {
	pid_t tid, parent;
	uint64_t time;
	char name[TL_NAME_SIZE];
};

static void on_record(struct tally_meter *meter, const struct tl_watch *watch,
		      const struct tl_record *record)
{
	(void)watch;
	struct tl_naming naming = {.tid = (pid_t)record->tid};
	size_t words = (record->header.size - offsetof(struct tl_record, words)) / sizeof(uint64_t);
	if (record->header.type == PERF_RECORD_COMM && words <= TL_LENGTH(record->words)) {
		snprintf(naming.name, sizeof(naming.name), "%.15s", (const char *)record->words);
		naming.time = record->words[words - 1];
	} else if (record->header.type == PERF_RECORD_FORK) {
		uint32_t ids[2];
		memcpy(ids, record->words, sizeof(ids));
		naming = (struct tl_naming){(pid_t)ids[0], (pid_t)ids[1], record->words[1], ""};
	} else {
		return;
	}
	/* Threads that will never be shown must not take memory. */
	const struct tl_target *target = &meter->target;
	if (!meter->splitting && !bsearch(&naming, target->tasks, target->task_count,
					  sizeof(*target->tasks), tl_compare_tids))
		return;
	struct tl_naming *kept = TL_PUSH(meter->watches.namings, meter->watches.naming_count);
	if (kept)
		*kept = naming;
}

static void watch_cpu(struct tally_meter *meter, int cpu)
{
	struct perf_event_attr attr = tl_dummy_attr(meter);
	attr.disabled = 0;
	attr.comm = attr.task = attr.sample_id_all = 1;
	attr.sample_type = PERF_SAMPLE_TIME;
	int owner = -1;
	for (size_t i = 0; i < meter->target.task_count; i++) {
		int fd = tl_watches_open(&meter->watches, attr, meter->target.tasks[i].tid, cpu);
		struct tl_watch watch = {.on_record = on_record};
		if (fd >= 0 && owner >= 0)
			tl_perf_set_output(fd, owner);
		else if (fd >= 0 && tl_watches_add(&meter->watches, watch, fd, RING_PAGES) == 0)
			owner = fd;
	}
}

void tl_names_watch(struct tally_meter *meter)
{
	struct tl_target *target = &meter->target;
	if (!meter->options.by_thread)
		return;
	for (size_t i = 0; !target->start_at_exec && i < target->task_count; i++) {
		struct tl_task_state state;
		if (tl_task_state(target->tasks[i].tid, &state))
			memcpy(target->tasks[i].name, state.name, sizeof(state.name));
	}
	const struct tally_cpuset *online = tally_machine_online(tl_events_machine(meter->events));
	size_t needed = target->task_count * tl_cpuset_count(online);
	if (needed <= MAX_DESCRIPTORS && tl_watches_have_room(needed))
		TALLY_FOR_EACH_CPU(cpu, online)
			watch_cpu(meter, cpu);
}

static int compare_namings(const void *first, const void *second)
{
	const struct tl_naming *a = first, *b = second;
	return a->tid != b->tid ? tl_compare_tids(a, b) : (a->time > b->time) - (a->time < b->time);
}

/* The last naming of a thread before a time, or NULL. */
static const struct tl_naming *latest(const struct tl_watches *watches, pid_t tid, uint64_t before)
{
	const struct tl_naming key = {.tid = tid, .time = before};
	size_t low = 0, high = watches->naming_count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (compare_namings(&watches->namings[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && watches->namings[low - 1].tid == tid ? &watches->namings[low - 1] : NULL;
}

void tl_names_find(struct tally_meter *meter, pid_t tid, char name[TL_NAME_SIZE])
{
	struct tl_watches *watches = &meter->watches;
	if (watches->sorted_namings < watches->naming_count)
		qsort(watches->namings, watches->naming_count, sizeof(*watches->namings),
		      compare_namings);
	watches->sorted_namings = watches->naming_count;
	const struct tl_naming *naming = latest(watches, tid, UINT64_MAX);
	while (naming && naming->parent) {
		tid = naming->parent;
		naming = latest(watches, tid, naming->time);
	}
	const struct tl_task *task = bsearch(&tid, meter->target.tasks, meter->target.task_count,
					     sizeof(*task), tl_compare_tids);
	snprintf(name, TL_NAME_SIZE, "%s", naming ? naming->name : task ? task->name : "");
}
