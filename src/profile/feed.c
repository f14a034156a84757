/* Adding the records of a log to a profile. */
#include "profile/profile.h"
#include "unwind/unwind.h"

#include <sys/utsname.h>

void tl_feed_free(struct tl_feed *feed)
{
	if (!feed)
		return;
	tl_unwinder_free(feed->unwinder);
	tl_map_clear(&feed->tasks, free);
	tl_map_clear(&feed->processes, free);
	free(feed->walker);
	free(feed->events);
	free(feed->modules);
	free(feed);
}

static struct tally_error *begin_log(struct tally_profile *profile, const struct tally_log *log)
{
	if (profile->feed)
		return profile->feed->log == log
			       ? NULL
			       : tl_with_fix(
					 tl_error(TALLY_ERROR_INVALID,
						  "the profile is in the middle of another log"),
					 "call tally_profile_end_log() first");
	TL_AUTO_FREE struct tl_feed *feed = calloc(1, sizeof(*feed));
	if (!feed)
		return tl_no_memory();
	feed->log = log;
	TL_TRY(tl_symbols_new(&profile->symbol_options, &feed->symbols));
	struct tl_symbols **kept = TL_PUSH(profile->symbols, profile->info.log_count);
	if (!kept) {
		tl_symbols_free(feed->symbols);
		return tl_no_memory();
	}
	*kept = feed->symbols;
	profile->feed = TL_TAKE(feed);
	profile->info.complete = false;
	if (log)
		return NULL;
	TL_TRY(tl_symbols_set_origin(*kept, &(struct tl_origin){.live = true}));
	return tl_symbols_map_running_kernel(*kept);
}

static struct tally_error *describe(struct tally_profile *profile, const char *host,
				    const char *arch, const char *command)
{
	struct tally_profile_info *info = &profile->info;
	if (info->log_count > 1)
		return NULL;
	TL_TRY(tl_profile_keep(profile, &host));
	TL_TRY(tl_profile_keep(profile, &arch));
	TL_TRY(tl_profile_keep(profile, &command));
	info->host = host;
	info->arch = arch;
	info->command = command;
	return NULL;
}

/* A stream tells of its machine as it goes, so this waits for the first sample. */
static struct tally_error *learn_origin(struct tally_profile *profile)
{
	struct tl_feed *feed = profile->feed;
	if (!feed->log) {
		struct utsname here;
		return uname(&here) ? NULL : describe(profile, here.nodename, here.machine, NULL);
	}
	const struct tally_log_info *info = tally_log_info(feed->log);
	struct tl_origin origin = {.host = info->host,
				   .release = info->kernel,
				   .arch = info->arch,
				   .started_ns = info->begun_ns,
				   .ended_ns = info->written_ns};
	TL_TRY(tl_symbols_set_origin(feed->symbols, &origin));
	return describe(profile, info->host, info->arch, info->command);
}

/* The other members of a group are read with their leader's samples. */
static struct tally_error *weigh_members(struct tally_profile *profile,
					 const struct tally_log_record *record,
					 struct tally_profile_weight *weight)
{
	const struct tl_feed *feed = profile->feed;
	for (size_t i = 0; i < record->sample.value_count; i++) {
		const struct tally_log_value *value = &record->sample.values[i];
		if (value->event == record->event || value->event >= feed->event_count)
			continue;
		const struct tl_feed_event *member = &feed->events[value->event];
		weight->event = member->event;
		weight->amount = (struct tally_profile_amount){.period = value->delta};
		if (member->event != TL_NONE && !member->samples_itself && value->delta)
			TL_TRY(tl_profile_weigh(profile, weight));
	}
	return NULL;
}

static struct tally_error *weigh_sample(struct tally_profile *profile,
					const struct tally_log_record *record, uint64_t ns)
{
	const struct tally_log_sample *sample = &record->sample;
	const struct tl_feed_event *meaning = &profile->feed->events[record->event];
	const struct tl_feed_task *task = &profile->feed->current;
	if (!task->known || task->pid != record->pid || task->tid != record->tid)
		TL_TRY(tl_feed_enter(profile, record->pid, record->tid));
	struct tally_profile_weight weight = {
		.event = meaning->event,
		.thread = task->thread,
		.core_type = meaning->core_type,
		.cpu = profile->options.by_cpu ? TL_MAX(record->cpu, -1) : -1,
		.amount = {.samples = 1, .period = sample->period},
	};
	if (profile->info.slot_ns)
		TL_TRY(tl_profile_slot(profile, ns, &weight.slot));
	TL_TRY(tl_feed_stack(profile, record, &weight.stack));
	TL_TRY(tl_profile_weigh(profile, &weight));

	struct tl_profile_event *event = &profile->events[weight.event];
	if (meaning->times_tell_turns && sample->enabled_ns > event->enabled_ns) {
		event->enabled_ns = sample->enabled_ns;
		event->running_ns = sample->running_ns;
	}
	return weigh_members(profile, record, &weight);
}

static struct tally_error *add_sample(struct tally_profile *profile,
				      const struct tally_log_record *record)
{
	struct tl_feed *feed = profile->feed;
	if (record->event >= feed->event_count)
		TL_TRY(tl_feed_learn_events(profile));
	if (record->event >= feed->event_count)
		return tl_error(TALLY_ERROR_INVALID,
				"a sample is of an event that was not declared");
	if (feed->events[record->event].event == TL_NONE)
		return NULL;
	if (!feed->sampled) {
		feed->sampled = true;
		feed->first_ns = record->time;
		TL_TRY(learn_origin(profile));
	}
	uint64_t ns = record->time > feed->first_ns ? record->time - feed->first_ns : 0;
	profile->info.duration_ns = TL_MAX(profile->info.duration_ns, ns);
	const struct tally_profile_options *options = &profile->options;
	if (ns < options->from_ns || (options->until_ns && ns >= options->until_ns))
		return NULL;
	return weigh_sample(profile, record, ns);
}

static struct tally_error *add_record(struct tally_profile *profile,
				      const struct tally_log_record *record)
{
	struct tl_feed *feed = profile->feed;
	if (record->kind == TALLY_LOG_SAMPLE)
		return add_sample(profile, record);
	feed->current.known = false;
	switch (record->kind) {
	case TALLY_LOG_MAP:
	case TALLY_LOG_KERNEL_SYMBOL:
	case TALLY_LOG_BUILD_ID:
		return tl_feed_map(feed, record);
	case TALLY_LOG_COMM:
	case TALLY_LOG_FORK:
	case TALLY_LOG_EXIT:
		return tl_feed_task_record(profile, record);
	case TALLY_LOG_LOST: {
		/* A log may tell of one loss twice, which its reader knows. */
		uint64_t lost = feed->log ? tally_log_info(feed->log)->lost
					  : feed->lost + record->lost.count;
		profile->info.lost += lost - feed->lost;
		feed->lost = lost;
		return NULL;
	}
	case TALLY_LOG_THROTTLE:
		profile->info.throttles++;
		return NULL;
	case TALLY_LOG_NOTE:
		return feed->log ? NULL
				 : tl_notes_add(&profile->log_notes, "%s", record->mark.text);
	default:
		return NULL;
	}
}

struct tally_error *tally_profile_add(struct tally_profile *profile, const struct tally_log *log,
				      const struct tally_log_record *record)
{
	TL_TRY(begin_log(profile, log));
	return add_record(profile, record);
}

struct tally_error *tally_profile_add_event(struct tally_profile *profile,
					    const struct tally_log_event *event)
{
	TL_TRY(begin_log(profile, NULL));
	return tl_feed_add_event(profile, event);
}

struct tally_error *tally_profile_read(struct tally_profile *profile, struct tally_log *log,
				       size_t most)
{
	TL_TRY(begin_log(profile, log));
	for (; most; most--) {
		const struct tally_log_record *record;
		TL_TRY(tally_log_next(log, &record));
		if (!record)
			break;
		TL_TRY(add_record(profile, record));
	}
	return NULL;
}

static struct tally_error *take_totals(struct tally_profile *profile)
{
	const struct tl_feed *feed = profile->feed;
	const struct tally_log_info *info = tally_log_info(feed->log);
	profile->info.lost += info->lost - feed->lost;
	profile->broken |= !info->complete;
	TL_TRY(tl_feed_learn_events(profile));
	TL_TRY(learn_origin(profile));
	const char *note;
	for (size_t i = 0; (note = tally_log_note(feed->log, i)); i++)
		TL_TRY(tl_notes_add(&profile->log_notes, "%s", note));
	return info->ended ? NULL
			   : tl_notes_add(&profile->log_notes, "a log was not read to its end");
}

struct tally_error *tally_profile_end_log(struct tally_profile *profile)
{
	if (!profile->feed)
		return NULL;
	struct tally_error *error = profile->feed->log ? take_totals(profile) : NULL;
	profile->info.complete = !profile->broken;
	tl_feed_free(TL_TAKE(profile->feed));
	return error;
}
