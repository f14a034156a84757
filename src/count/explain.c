#include "base/file.h"
#include "base/time.h"
#include "count/meter.h"
#include "count/refusal.h"

/* A scaled count means little until it rests on about this many rotations. */
enum {
	ENOUGH_ROTATIONS = 20
};

/* Bits of tl_event_state.explained: a reading can be taken millions of times, a note only once. */
enum {
	SAID_EVICTED = 1,
	SAID_HELD = 2,
	SAID_NO_TURN = 4,
	SAID_RAW = 8,
	SAID_ROTATIONS = 16,
	SAID_UNBOUNDED = 32
};

static bool first_time(struct tally_meter *meter, size_t event, uint8_t bit)
{
	bool first = !(meter->states[event].explained & bit);
	meter->states[event].explained |= bit;
	return first;
}

static bool is_software(const struct tl_event *event, uint64_t config)
{
	return event->encodings->public.type == PERF_TYPE_SOFTWARE &&
	       event->encodings->public.config == config;
}

static struct tally_error *explain_modes(struct tally_meter *meter, size_t index)
{
	const struct tl_event *event = tl_events_get(meter->events, index);
	struct tl_event_state *state = &meter->states[index];
	if (is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
	    is_software(event, PERF_COUNT_SW_CPU_CLOCK)) {
		state->modes = TALLY_MODE_ALL;
		if (!event->public.modes || event->public.modes == TALLY_MODE_ALL || meter->hooks)
			return NULL;
		return tl_notes_add(&meter->notes,
				    "'%s' is all of the time: the kernel's clocks ignore modes",
				    event->public.spec);
	}
	if (state->modes & TALLY_MODE_KERNEL)
		return NULL;
	if (is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	    is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	    is_software(event, PERF_COUNT_SW_CGROUP_SWITCHES))
		return tl_notes_add(&meter->notes,
				    "'%s' happen only in the kernel, so their count in user mode "
				    "is always 0",
				    event->public.spec);
	if (event->encodings->public.type == PERF_TYPE_TRACEPOINT)
		return tl_notes_add(&meter->notes, "in user mode, tracepoints other than system "
						   "calls and uprobes always count 0");
	return NULL;
}

static struct tally_error *explain_event(struct tally_meter *meter, size_t index)
{
	const struct tl_event *event = tl_events_get(meter->events, index);
	if (meter->states[index].unsupported ||
	    tl_turns_is_deleted(&meter->turns, event->public.set))
		return NULL;
	if (event->public.precise && !meter->hooks)
		TL_TRY(tl_notes_add(&meter->notes, "precise levels concern samples, and change "
						   "nothing in a count"));
	return explain_modes(meter, index);
}

/* Optional events that all lack a PMU share one reason. */
static struct tally_error *explain_lack(struct tally_meter *meter)
{
	const struct tally_error *lack = NULL;
	for (size_t i = 0; i < meter->state_count; i++) {
		const struct tl_event *event = tl_events_get(meter->events, i);
		if (event->public.encoding_count && event->encodings->kind == TL_PMU_CORE)
			return NULL;
		lack = lack ? lack : event->lack;
	}
	return lack ? tl_notes_add(&meter->notes, "%s", lack->message) : NULL;
}

static struct tally_error *explain_children(struct tally_meter *meter)
{
	const struct tl_target *target = &meter->target;
	if (target->follow != TALLY_FOLLOW_ALL || target->kind != TALLY_TARGET_PROCESSES ||
	    target->start_at_exec)
		return NULL;
	size_t children = 0;
	for (size_t i = 0; i < target->task_count; i++)
		children += tl_count_children(target->tasks[i].tid);
	if (!children)
		return NULL;
	return tl_notes_add(&meter->notes,
			    "the target had %zu child process%s already; only children that start "
			    "later are counted, and those that are named as targets",
			    children, children == 1 ? "" : "es");
}

struct tally_error *tl_explain_attach(struct tally_meter *meter)
{
	const char *note;
	for (size_t i = 0; (note = tally_events_note(meter->events, i)); i++)
		TL_TRY(tl_notes_add(&meter->notes, "%s", note));
	for (size_t i = 0; (note = tally_plan_note(meter->plan, i)); i++)
		TL_TRY(tl_notes_add(&meter->notes, "%s", note));
	TL_TRY(explain_lack(meter));
	if (meter->user_only)
		TL_TRY(tl_notes_add(&meter->notes,
				    "counting user mode only, because kernel.perf_event_paranoid "
				    "is %d; kernel mode needs 1 or less, or CAP_PERFMON",
				    tl_paranoid_level(tl_events_machine(meter->events))));
	for (size_t i = 0; i < meter->state_count; i++)
		TL_TRY(explain_event(meter, i));
	if (meter->options.per_thread && tl_target_inherits(&meter->target) && !meter->splitting)
		TL_TRY(tl_departures_give_up(meter, "events take turns, or there are too many "
						    "threads, CPUs and events to tell them apart"));
	return explain_children(meter);
}

uint64_t tl_rotation_ns(const struct tally_meter *meter, const struct tl_slot *slot)
{
	if (slot->rotated)
		return tl_turns_mean_ns(&meter->turns);
	long long ms = 4;
	tl_read_number(tl_machine_root(tl_events_machine(meter->events)), &ms,
		       TL_PMU_FOLDER "/%s/perf_event_mux_interval_ms", slot->group->public.pmu);
	return (uint64_t)ms * TL_MS;
}

static struct tally_error *explain_held(struct tally_meter *meter, const struct tl_slot *slot,
					const struct tally_reading *reading)
{
	const struct tl_group *group = slot->group;
	bool watchdog = tl_machine_watchdog_is_on(tl_events_machine(meter->events));
	return tl_notes_add(&meter->notes,
			    "%s'%s' %s: a counter is held elsewhere, by %sanother program or a "
			    "pinned event",
			    group->public.event_count > 1 ? "the group of " : "",
			    group->counters->event->public.spec,
			    reading->running_ns ? "had to wait for counters"
						: "never got on hardware",
			    watchdog ? "the NMI watchdog (sysctl kernel.nmi_watchdog=0), " : "");
}

struct tally_error *tl_explain_slot(struct tally_meter *meter, const struct tl_slot *slot,
				    size_t event, const struct tally_reading *reading)
{
	const struct tally_group *group = &slot->group->public;
	if (group->shut_out && !reading->running_ns)
		return NULL; /* the plan has said why */
	if (slot->evicted || (group->pinned && !slot->rotated)) {
		if (!first_time(meter, event, SAID_EVICTED))
			return NULL;
		return tl_notes_add(&meter->notes,
				    "'%s' is pinned, and lost its counter to other pinned events",
				    tally_events_get(meter->events, event)->spec);
	}
	bool expected = tl_events_get(meter->events, event)->flags & TALLY_EVENT_TAKES_TURNS;
	if (!group->multiplexed && !slot->rotated && !expected)
		return !slot->steered && first_time(meter, event, SAID_HELD)
			       ? explain_held(meter, slot, reading)
			       : NULL;
	if (!meter->rotation_ns)
		meter->rotation_ns = tl_rotation_ns(meter, slot);
	uint64_t *longest = &meter->states[event].longest_ns;
	*longest = reading->enabled_ns > *longest ? reading->enabled_ns : *longest;
	return NULL;
}

struct tally_error *tl_explain_total(struct tally_meter *meter, size_t event)
{
	struct tl_event_state *state = &meter->states[event];
	const struct tally_reading *total = &state->total;
	uint64_t longest_ns = state->longest_ns;
	state->longest_ns = 0;
	if (total->status == TALLY_ESTIMATE && !total->bounded && !meter->options.no_intervals &&
	    first_time(meter, event, SAID_UNBOUNDED))
		TL_TRY(tl_notes_add(&meter->notes, "some estimates have no 95%% interval: %s",
				    tl_turns_follow_counts(&meter->turns)
					    ? "turns that end by a count are no random sample"
					    : "too few separate turns were seen to support one"));
	if (!longest_ns)
		return NULL;
	if (total->status == TALLY_NOT_COUNTED && first_time(meter, event, SAID_NO_TURN))
		TL_TRY(tl_notes_add(&meter->notes,
				    longest_ns < meter->rotation_ns * ENOUGH_ROTATIONS * 10
					    ? "events take turns, and some had none in so short a "
					      "time: count fewer, or for longer"
					    : "some events never got a turn: a counter that they "
					      "need may be held elsewhere"));
	if (total->status == TALLY_RAW && total->running_ns < total->enabled_ns / 10 &&
	    first_time(meter, event, SAID_RAW))
		TL_TRY(tl_notes_add(&meter->notes, "events that were on hardware for under a tenth "
						   "of the time are not scaled"));
	if (total->status == TALLY_ESTIMATE && longest_ns < ENOUGH_ROTATIONS * meter->rotation_ns &&
	    first_time(meter, event, SAID_ROTATIONS))
		return tl_notes_add(&meter->notes,
				    "estimates that span fewer than %d rotations of %.3g ms are "
				    "rough: measure %g ms or more at a time",
				    ENOUGH_ROTATIONS, (double)meter->rotation_ns / 1e6,
				    (double)(ENOUGH_ROTATIONS * meter->rotation_ns) / 1e6);
	return NULL;
}
