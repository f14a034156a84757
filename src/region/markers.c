/* The markers, and the state that each thread keeps for them. */
#include "base/map.h"
#include "base/time.h"
#include "base/util.h"
#include "count/meter.h"
#include "region/process.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <tally/regions.h>

enum {
	TRIAL_CALLS = 8
};

struct thread {
	pid_t tid;
	struct tally_meter *meter;         /* NULL if only calls and time can be counted */
	const struct tally_reader *reader; /* NULL too if events take turns */
	struct tl_entry *current;          /* the innermost open region, or NULL */
	size_t depth;
	size_t ignored;                               /* open regions that have no entry */
	struct tl_entry *latest[TL_MAX_REGION_DEPTH]; /* at each depth; a loop begins it again */
	struct tl_map entries;                        /* from a hash of parent and name */
	uint64_t values[TL_MAX_REGION_EVENTS];
	struct tally_reading *readings;
};

static __thread struct thread *this_thread __attribute__((tls_model("initial-exec")));
static pthread_key_t thread_key;
static bool has_key;

static struct tl_entry *entry_at(size_t index)
{
	return (struct tl_entry *)(void *)((char *)tl_process.ledger +
					   tl_entry_offset(tl_process.event_count, index));
}

static uint32_t index_of(const struct tl_entry *entry)
{
	return entry ? (uint32_t)((size_t)((const char *)entry - (const char *)entry_at(0)) /
				  tl_entry_size(tl_process.event_count))
		     : 0;
}

static inline void add_moment(struct tl_moments *moments, uint64_t value, bool is_first)
{
	if (is_first)
		moments->first = moments->least = moments->most = value;
	double step = (double)(int64_t)(value - moments->first);
	moments->sum += value;
	moments->squares += step * step;
	moments->least = TL_MIN(moments->least, value);
	moments->most = TL_MAX(moments->most, value);
}

/* Fills thread->values, and gives the worst status. */
static inline __attribute__((always_inline)) enum tally_status read_counters(struct thread *thread)
{
	if (thread->reader)
		return tally_read(thread->reader, thread->values);
	if (!thread->meter)
		return TALLY_NOT_COUNTED;
	int errnum = errno;
	bool failed = tl_process_failed(
		tally_meter_read(thread->meter, thread->readings, tl_process.event_count));
	for (size_t i = 0; i < tl_process.event_count; i++)
		thread->values[i] = thread->readings[i].raw;
	errno = errnum;
	return failed ? TALLY_NOT_COUNTED : TALLY_EXACT;
}

/* The counters are read last here and first at the end, so that they see little of the markers. */
static inline __attribute__((always_inline)) void open_entry(struct thread *thread,
							     struct tl_entry *entry)
{
	entry->is_open = true;
	entry->begun_ns = tl_now();
	entry->began_counted = read_counters(thread) <= TALLY_RAW;
	for (size_t i = 0; i < tl_process.event_count; i++)
		entry->accounts[i].begun[0] = thread->values[i];
	for (size_t i = 0; thread->readings && i < tl_process.event_count; i++) {
		entry->accounts[i].begun[1] = thread->readings[i].enabled_ns;
		entry->accounts[i].begun[2] = thread->readings[i].running_ns;
	}
}

static void close_entry(const struct thread *thread, struct tl_entry *entry,
			enum tally_status status)
{
	bool counted = entry->began_counted && status <= TALLY_RAW, is_first = !entry->calls;
	add_moment(&entry->elapsed, tl_now() - entry->begun_ns, is_first);
	for (size_t i = 0; i < tl_process.event_count; i++) {
		struct tl_account *account = &entry->accounts[i];
		add_moment(&account->counts, counted ? thread->values[i] - account->begun[0] : 0,
			   is_first);
		if (counted && thread->readings) {
			account->enabled_ns += thread->readings[i].enabled_ns - account->begun[1];
			account->running_ns += thread->readings[i].running_ns - account->begun[2];
		}
	}
	entry->is_partial |= !counted || status != TALLY_EXACT;
	entry->calls++;
	entry->is_open = false;
}

/* Also brings in the markers' code and data, so that no region pays for their page faults. */
static void try_markers(struct thread *thread)
{
	size_t size = tl_entry_size(tl_process.event_count);
	TL_AUTO_FREE struct tl_entry *trial = calloc(1, size);
	for (int call = 0; trial && call < TRIAL_CALLS; call++) {
		open_entry(thread, trial);
		close_entry(thread, trial, read_counters(thread));
	}
	if (trial && !entry_at(0)->calls)
		memcpy(entry_at(0), trial, size);
}

/* Thousands of threads would take every descriptor, and the program could open no file. */
static struct tally_error *leave_descriptors(void)
{
	struct rlimit limit = {0};
	getrlimit(RLIMIT_NOFILE, &limit);
	if (tl_watches_have_room(limit.rlim_cur / 2))
		return NULL;
	return tl_with_fix(tl_error(TALLY_ERROR_LIMIT,
				    "a thread gets no counters once half of the program's %ju file "
				    "descriptors are in use",
				    (uintmax_t)limit.rlim_cur),
			   "raise that limit with 'ulimit -n', or count fewer events");
}

static struct tally_error *attach(struct thread *thread)
{
	TL_TRY(leave_descriptors());
	struct tally_meter_options options = {sizeof(options), .no_intervals = true};
	TL_TRY(tally_meter_new(tl_process.events, &options, &thread->meter));
	thread->meter->serves_regions = true;
	thread->meter->outranks_others = !tl_process.output;
	TL_TRY(tally_meter_attach(thread->meter, NULL));
	TL_TRY(tally_meter_start(thread->meter));
	const char *note;
	for (size_t i = 0; tl_process.output && (note = tally_meter_note(thread->meter, i)); i++)
		tl_process_note("%s", note);
	for (size_t i = 0; i < tl_process.event_count; i++)
		if (!thread->meter->states[i].unsupported)
			tl_process.ledger->modes[i] = thread->meter->states[i].modes;
	if (!(tl_process.ledger->takes_turns = tl_plan_is_multiplexed(thread->meter->plan)))
		return tally_meter_reader(thread->meter, &thread->reader);
	thread->readings = calloc(tl_process.event_count, sizeof(*thread->readings));
	return thread->readings ? NULL : tl_no_memory();
}

static void end_thread(void *state)
{
	struct thread *thread = state;
	this_thread = NULL;
	if (!thread)
		return;
	tally_meter_free(thread->meter);
	tl_map_clear(&thread->entries, NULL);
	free(thread->readings);
	free(thread);
}

void tl_markers_forget(void)
{
	if (has_key)
		pthread_setspecific(thread_key, NULL);
	end_thread(this_thread);
}

static __attribute__((noinline)) struct thread *begin_thread(void)
{
	int errnum = errno;
	struct thread *thread = tl_process_decide() ? calloc(1, sizeof(*thread)) : NULL;
	if (thread) {
		thread->tid = gettid();
		pthread_mutex_lock(&tl_process.lock);
		has_key = has_key || pthread_key_create(&thread_key, end_thread) == 0;
		if (has_key)
			pthread_setspecific(thread_key, thread);
		if (tl_process.event_count && tl_process_failed(attach(thread)))
			tally_meter_free(TL_TAKE(thread->meter));
		try_markers(thread);
		pthread_mutex_unlock(&tl_process.lock);
	}
	errno = errnum;
	return this_thread = thread;
}

static inline bool is_called(const struct tl_entry *entry, const char *name)
{
	return strncmp(entry->name, name, TL_REGION_NAME_SIZE) == 0;
}

static struct tl_entry *make_entry(struct thread *thread, uint32_t parent, const char *name)
{
	size_t capacity = tl_ledger_capacity(tl_process.event_count);
	uint32_t index = tl_process.ledger->entry_count < capacity
				 ? tl_process.ledger->entry_count++
				 : UINT32_MAX;
	if (index >= capacity) {
		tl_process_note("regions past the first %zu, over all threads, are left out",
				capacity);
		return NULL;
	}
	struct tl_entry *entry = entry_at(index);
	memset(entry, 0, tl_entry_size(tl_process.event_count));
	memcpy(entry->name, name, strlen(name));
	entry->parent = parent;
	entry->tid = thread->tid;
	entry->ready = true;
	return entry;
}

static __attribute__((noinline)) struct tl_entry *find_entry(struct thread *thread,
							     const char *name)
{
	size_t length = strnlen(name, TL_REGION_NAME_SIZE);
	if (length == TL_REGION_NAME_SIZE) {
		tl_process_note("the region '%.40s...' is left out: a name has at most %d bytes",
				name, TL_REGION_NAME_SIZE - 1);
		return NULL;
	}
	uint32_t parent = index_of(thread->current);
	for (uint64_t key = tl_hash_bytes(parent, name, length);; key++) {
		struct tl_entry *entry = tl_map_get(&thread->entries, key);
		if (entry && (entry->parent != parent || !is_called(entry, name)))
			continue;
		if (!entry && (entry = make_entry(thread, parent, name)))
			tl_map_put(&thread->entries, key, entry);
		return entry;
	}
}

static __attribute__((noinline)) void begin(const char *name)
{
	struct thread *thread = this_thread ? this_thread : begin_thread();
	if (!thread)
		return;
	if (!thread->ignored && thread->depth == TL_MAX_REGION_DEPTH)
		tl_process_note("regions nested deeper than %d are left out", TL_MAX_REGION_DEPTH);
	struct tl_entry *entry = NULL;
	if (!thread->ignored && thread->depth < TL_MAX_REGION_DEPTH) {
		entry = thread->latest[thread->depth];
		if (!entry || !is_called(entry, name)) {
			entry = thread->latest[thread->depth] = find_entry(thread, name);
			memset(&thread->latest[thread->depth + 1], 0,
			       (TL_MAX_REGION_DEPTH - 1 - thread->depth) * sizeof(*thread->latest));
		}
	}
	if (!entry) {
		thread->ignored++;
		return;
	}
	thread->depth++;
	open_entry(thread, thread->current = entry);
}

/* Gives up the regions inside the named one. False if that is not open. */
static __attribute__((noinline)) bool unwind_to(struct thread *thread, const char *name)
{
	size_t depth = thread->depth;
	while (depth && !is_called(thread->latest[depth - 1], name))
		depth--;
	if (!depth) {
		tl_process_note(
			"unbalanced markers: '%.127s' was ended on a thread where it had not begun",
			name);
		return false;
	}
	while (thread->depth > depth) {
		struct tl_entry *inner = thread->latest[--thread->depth];
		inner->is_open = false;
		inner->unended++;
	}
	thread->current = thread->latest[depth - 1];
	return true;
}

static __attribute__((noinline)) void end(const char *name)
{
	struct thread *thread = this_thread ? this_thread : begin_thread();
	if (!thread)
		return;
	if (thread->ignored) {
		thread->ignored--;
		return;
	}
	enum tally_status status = read_counters(thread);
	if ((!thread->current || !is_called(thread->current, name)) && !unwind_to(thread, name))
		return;
	close_entry(thread, thread->current, status);
	thread->current = --thread->depth ? thread->latest[thread->depth - 1] : NULL;
}

static inline bool may_be_on(void)
{
	return atomic_load_explicit(&tl_process.state, memory_order_relaxed) != TL_MARKERS_OFF;
}

void tally_region_begin(const char *name)
{
	if (may_be_on())
		begin(name ? name : "");
}

void tally_region_end(const char *name)
{
	if (may_be_on())
		end(name ? name : "");
}
