#include "base/cpuset.h"
#include "base/file.h"
#include "base/util.h"
#include "count/meter.h"
#include "kernel/perf.h"

#include <errno.h>

/* One read() for the reader to make. */
struct source {
	int fd, clock; /* clock is -1 where the group's own times will do */
	bool can_wait; /* for a counter */
	size_t size;
	const struct tl_slot *slot;
};

struct tl_sources {
	struct source *items;
	size_t count;
	int *sentinels;
	size_t sentinel_count;
	size_t event_count;
	bool in_order; /* there is one source, and it has every event, in the order of the list */
	enum tally_status best;
	struct perf_event_mmap_page **pages; /* one for each event, or NULL */
	const char *why_slow;
};

static uint64_t clock_ns(int fd)
{
	uint64_t words[TL_WORD_COUNTS + 2];
	return tl_perf_read(fd, words, sizeof(words)) > 0 ? words[TL_WORD_RUNNING] : 0;
}

/* Gives the status, and leaves the counts in `words` unless that is TALLY_NOT_COUNTED. */
static inline __attribute__((always_inline)) enum tally_status
read_source(const struct source *source, uint64_t *words)
{
	uint64_t window = source->clock >= 0 ? clock_ns(source->clock) : 0;
	size_t wanted = tl_read_size(source->size);
	ssize_t size = tl_perf_read(source->fd, words, wanted);
	if (size == -ECHILD)
		size = tl_read_group(source->fd, source->size, words);
	if (size != (ssize_t)wanted)
		return TALLY_NOT_COUNTED;
	window = source->clock >= 0 ? window : words[TL_WORD_ENABLED];
	if (!source->can_wait || words[TL_WORD_RUNNING] >= window)
		return TALLY_EXACT;
	return words[TL_WORD_RUNNING] ? TALLY_RAW : TALLY_NOT_COUNTED;
}

static __attribute__((noinline)) enum tally_status add_sources(const struct tl_sources *sources,
							       uint64_t *values)
{
	enum tally_status worst = sources->best;
	for (size_t i = 0; i < sources->event_count; i++)
		values[i] = 0;
	for (size_t i = 0; i < sources->sentinel_count; i++)
		if (clock_ns(sources->sentinels[i]))
			worst = TL_MAX(worst, TALLY_RAW);
	for (size_t i = 0; i < sources->count; i++) {
		const struct source *source = &sources->items[i];
		uint64_t words[TL_MAX_WORDS];
		enum tally_status status = read_source(source, words);
		worst = TL_MAX(worst, status);
		for (size_t n = 0; status != TALLY_NOT_COUNTED && n < source->slot->cell_count;
		     n++) {
			const struct tl_cell *cell = &source->slot->cells[n];
			values[cell->event] += words[tl_count_word(source->size, cell->position)];
		}
	}
	return worst;
}

static const struct tl_sources *sources_of(const struct tally_reader *reader)
{
	return ((const struct tl_unforked *)reader)->sources;
}

enum tally_status tally_reader_read_slowly(const struct tally_reader *reader, uint64_t *values)
{
	const struct tl_sources *sources = sources_of(reader);
	if (!sources)
		return TALLY_NOT_COUNTED;
	if (!sources->in_order)
		return add_sources(sources, values);
	uint64_t words[TL_MAX_WORDS];
	size_t size = sources->items->size;
	enum tally_status status = read_source(sources->items, words);
	for (size_t i = 0; i < size; i++)
		values[i] = status == TALLY_NOT_COUNTED ? 0 : words[tl_count_word(size, i)];
	return status;
}

enum tally_status tally_reader_read(const struct tally_reader *reader, uint64_t *values)
{
	return tally_read(reader, values);
}

const char *tally_reader_why_slow(const struct tally_reader *reader)
{
	const struct tl_sources *sources = sources_of(reader);
	if (!sources)
		return "the meter is detached, or belongs to the parent process";
	if (sources->why_slow)
		return sources->why_slow;
	if (reader->thread != tally_private_thread())
		return "only the measured thread can read its counters in user space";
	for (size_t i = 0; i < reader->count; i++) {
		const volatile struct perf_event_mmap_page *page = reader->pages[i];
		uint64_t value;
		if (page->time_enabled != page->time_running)
			return "the events have had to wait for counters";
		if (!tally_private_page(page, &value))
			return "the meter is stopped, or user-space reads have been switched off";
	}
	return NULL;
}

static const char *why_forbidden(const struct tally_meter *meter, const struct tl_group *group)
{
	int root = tl_machine_root(tl_events_machine(meter->events));
	long long on = 1;
#if defined(__aarch64__)
	(void)group;
	if (tl_read_number(root, &on, "proc/sys/kernel/perf_user_access"))
		return "this kernel has no user-space reads on Arm; they need Linux 5.17";
	return on ? NULL : "user-space reads are off: sysctl kernel.perf_user_access=1 allows them";
#else
	tl_read_number(root, &on, TL_PMU_FOLDER "/%s/rdpmc", group->public.pmu);
	return on ? NULL : "user-space reads are off: write 1 to " TL_PMU_FOLDER "/cpu/rdpmc";
#endif
}

/* Why this meter can never be read in user space, or NULL. */
static const char *why_never(const struct tally_meter *meter, const struct tl_sources *sources)
{
	const struct tally_cpuset *online = tally_machine_online(tl_events_machine(meter->events));
	size_t cells = 0;
	for (size_t i = 0; i < sources->count; i++)
		cells += sources->items[i].slot->cell_count;
	if (sources->best != TALLY_EXACT || !sources->count || cells < sources->event_count)
		return "some events are not being counted";
	for (size_t i = 0; i < sources->count; i++)
		for (size_t n = 0; n < sources->items[i].slot->cell_count; n++) {
			const struct tl_encoding *encoding =
				sources->items[i].slot->cells[n].encoding;
			if (encoding->kind != TL_PMU_CORE)
				return "only the kernel can read events that have no core counter, "
				       "such as software events";
			if (encoding->constraint.needs_slots || encoding->constraint.is_slots)
				return "only the kernel can turn top-down fractions into counts";
			if (!tl_cpuset_covers(&encoding->pmu_cpus, online))
				return "on unlike cores, a move between two instructions of a "
				       "user-space read could fault";
		}
	if (meter->site_count != 1 || meter->sites->cpu >= 0 || meter->sites->tid != gettid() ||
	    tl_target_inherits(&meter->target))
		return "user-space reads need a meter of one thread, on any CPU, attached by "
		       "itself";
	return why_forbidden(meter, sources->items->slot->group);
}

static void unmap_pages(struct tl_sources *sources, bool is_parent)
{
	for (size_t i = 0; is_parent && sources->pages && i < sources->event_count; i++)
		tl_perf_unmap(sources->pages[i], 0);
	free(TL_TAKE(sources->pages));
}

static const char *map_pages(struct tl_sources *sources)
{
	if (!(sources->pages = calloc(sources->event_count, sizeof(*sources->pages))))
		return "memory ran out";
	for (size_t i = 0; i < sources->count; i++) {
		const struct tl_slot *slot = sources->items[i].slot;
		for (const struct tl_cell *cell = slot->cells;
		     cell < slot->cells + slot->cell_count; cell++)
			if (tl_perf_map(slot->open->counters[cell->position].fd, 0,
					&sources->pages[cell->event]) < 0)
				return "a counter's page cannot be mapped: raise 'ulimit -l' or "
				       "kernel.perf_event_mlock_kb";
	}
	return NULL;
}

static struct tally_error *list_site(struct tl_sources *sources, const struct tl_site *site)
{
	int *sentinel =
		site->sentinel ? TL_PUSH(sources->sentinels, sources->sentinel_count) : NULL;
	if (sentinel)
		*sentinel = site->clocks[0]->fd;
	else if (site->sentinel)
		return tl_no_memory();
	for (const struct tl_slot *slot = site->slots; slot < site->slots + site->slot_count;
	     slot++) {
		struct source *source = TL_PUSH(sources->items, sources->count);
		if (!source)
			return tl_no_memory();
		*source = (struct source){.fd = slot->open->counters[0].fd,
					  .clock = slot->clock ? slot->clock->fd : -1,
					  .can_wait = !tl_group_is_software(slot->group),
					  .size = slot->open->size,
					  .slot = slot};
	}
	return NULL;
}

static bool is_in_order(const struct tl_sources *sources)
{
	if (sources->count != 1 || sources->sentinel_count || sources->best != TALLY_EXACT ||
	    sources->items->size != sources->event_count)
		return false;
	const struct tl_slot *slot = sources->items->slot;
	for (size_t i = 0; i < slot->cell_count; i++)
		if (slot->cells[i].event != slot->cells[i].position)
			return false;
	return true;
}

/* The status that the list allows at best: some events may have no counter at all. */
static enum tally_status best_status(const struct tally_meter *meter)
{
	enum tally_status best = meter->lost_task ? TALLY_RAW : TALLY_EXACT;
	for (size_t i = 0; i < meter->planned_events; i++) {
		unsigned set = tally_events_get(meter->events, i)->set;
		if (meter->states[i].unsupported && !meter->serves_regions)
			return TALLY_UNSUPPORTED;
		best = tl_turns_is_deleted(&meter->turns, set) ? TALLY_NOT_COUNTED : best;
	}
	return best;
}

static struct tally_error *open_reader(struct tally_meter *meter)
{
	struct tl_sources *sources = meter->sources = calloc(1, sizeof(*sources));
	if (!sources)
		return tl_no_memory();
	sources->event_count = meter->planned_events;
	sources->best = best_status(meter);
	for (size_t i = 0; i < meter->site_count; i++)
		TL_TRY(list_site(sources, &meter->sites[i]));
	sources->in_order = is_in_order(sources);
	sources->why_slow = why_never(meter, sources);
	if (!sources->why_slow)
		sources->why_slow = map_pages(sources);
	if (sources->why_slow)
		unmap_pages(sources, true);
	meter->unforked->reader = (struct tally_reader){
		.thread = sources->why_slow ? NULL : tally_private_thread(),
		.count = sources->event_count,
		.pages = (const volatile struct perf_event_mmap_page *const *)sources->pages};
	meter->unforked->sources = sources;
	return NULL;
}

struct tally_error *tally_meter_reader(struct tally_meter *meter,
				       const struct tally_reader **reader)
{
	TL_TRY(tl_meter_check(meter));
	if (!meter->attached)
		return tl_error(TALLY_ERROR_INVALID, "the meter is not attached");
	if (meter->hooks)
		return tl_with_fix(tl_error(TALLY_ERROR_INVALID, "a sampler's meter has no reader"),
				   "use tally_meter_read()");
	if (meter->turns.rotating)
		return tl_with_fix(tl_error(TALLY_ERROR_INVALID,
					    "sets that take turns cannot be read without a lock"),
				   "use tally_meter_read()");
	TL_LOCKED(meter);
	struct tally_error *error = meter->sources ? NULL : open_reader(meter);
	if (error)
		tl_reader_close(meter);
	else
		*reader = &meter->unforked->reader;
	return error;
}

void tl_reader_close(struct tally_meter *meter)
{
	struct tl_sources *sources = TL_TAKE(meter->sources);
	if (!sources)
		return;
	meter->unforked->reader = (struct tally_reader){0};
	meter->unforked->sources = NULL;
	unmap_pages(sources, meter->unforked->is_parent);
	free(sources->items);
	free(sources->sentinels);
	free(sources);
}
