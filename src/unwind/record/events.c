#include "base/time.h"
#include "base/util.h"
#include "unwind/record/recorder.h"

#include <limits.h>
#include <stdio.h>

static const struct tally_events *events_of(const struct tl_source *source)
{
	return tally_meter_events(tally_sampler_meter(source->sampler));
}

static const struct tally_sampler_stream *first_stream(const struct tl_source *source, size_t event)
{
	const struct tally_sampler_stream *stream;
	for (size_t i = 0; (stream = tally_sampler_stream(source->sampler, i)); i++)
		if (stream->event == event)
			return stream;
	return NULL;
}

static struct tally_error *declare_stream(struct tl_source *source,
					  const struct tally_sampler_stream *stream, bool member)
{
	const struct tally_event *event = tally_events_get(events_of(source), stream->event);
	struct tally_log_event_options options = {
		.size = sizeof(options),
		.name = event ? event->name : "dummy",
		.attr = stream->attr,
		.ids = stream->ids,
		.id_count = stream->id_count,
		.member = member,
		.unwound = stream->attr->sample_type & PERF_SAMPLE_STACK_USER,
		.has_handle = event,
		.handle = event ? source->handles[stream->event] : 0,
	};
	if (options.unwound && !source->unwinder)
		TL_TRY(tl_unwinder_new(NULL, &source->unwinder));
	TL_TRY(tally_log_writer_add_event(source->recorder->writer, &options));
	source->log_events[stream->index] = source->recorder->log_event_count++;
	return NULL;
}

/* Whether a stream is in the group that another leads on one PMU. */
static bool is_member(const struct tl_source *source, const struct tally_sampler_stream *stream,
		      const struct tally_sampler_stream *leader)
{
	const struct tally_event *event = tally_events_get(events_of(source), stream->event);
	return event && event->leader != stream->event && event->leader == leader->event;
}

static struct tally_error *declare_streams(struct tl_source *source)
{
	size_t count = 0;
	while (tally_sampler_stream(source->sampler, count))
		count++;
	source->log_events = calloc(count + 1, sizeof(*source->log_events));
	if (!source->log_events)
		return tl_no_memory();
	const struct tally_sampler_stream *leader = NULL;
	for (size_t i = 0; i < count; i++) {
		const struct tally_sampler_stream *stream = tally_sampler_stream(source->sampler, i);
		bool member = leader && is_member(source, stream, leader);
		leader = member ? leader : stream;
		TL_TRY(declare_stream(source, stream, member));
	}
	return NULL;
}

struct tally_error *tl_source_declare(struct tl_source *source, const uint32_t *handles)
{
	size_t count = source->event_count = tally_events_count(events_of(source));
	source->handles = calloc(count + 1, sizeof(*source->handles));
	source->earlier = calloc(count + 1, sizeof(*source->earlier));
	if (!source->handles || !source->earlier)
		return tl_no_memory();
	for (size_t i = 0; i < count; i++)
		source->handles[i] = handles ? handles[i] : source->recorder->next_handle++;
	TL_TRY(tally_sampler_totals(source->sampler, source->earlier, count));
	source->missed = tally_meter_missed(tally_sampler_meter(source->sampler));
	return declare_streams(source);
}

static struct tally_error *mark_event(struct tl_source *source, size_t event,
				      enum tally_log_kind kind, pid_t pid, const char *text)
{
	const struct tally_sampler_stream *stream = first_stream(source, event);
	if (!stream)
		return NULL;
	struct tally_log_record record = tl_new_record(kind, pid, tl_now());
	record.event = source->log_events[stream->index];
	record.mark = (struct tally_log_mark){.handle = source->handles[event], .text = text};
	if (kind == TALLY_LOG_ALLOCATE && !stream->attr->freq)
		record.mark.value = stream->attr->sample_period;
	return tally_log_write(source->recorder->writer, &record);
}

struct tally_error *tl_source_mark_groups(struct tl_source *source, enum tally_log_kind kind,
					  pid_t pid, const char *text)
{
	const struct tally_event *event;
	for (size_t i = 0; (event = tally_events_get(events_of(source), i)); i++)
		if (event->leader == i)
			TL_TRY(mark_event(source, i, kind, pid, text));
	return NULL;
}

/* The sampler's notes come early, so that a log that is cut short has them too. */
static struct tally_error *copy_notes(struct tl_source *source)
{
	const char *note;
	for (size_t i = 0; (note = tally_events_note(events_of(source), i)); i++)
		TL_TRY(tl_recorder_note(source->recorder, "%s", note));
	for (size_t i = 0; (note = tally_meter_note(tally_sampler_meter(source->sampler), i)); i++)
		TL_TRY(tl_recorder_note(source->recorder, "%s", note));
	return NULL;
}

static bool sees_kernel(const struct tl_source *source)
{
	const struct tally_sampler_stream *stream;
	for (size_t i = 0; (stream = tally_sampler_stream(source->sampler, i)); i++)
		if (stream->event != TALLY_NO_EVENT && !stream->attr->exclude_kernel)
			return true;
	return false;
}

static struct tally_error *log_attachment(struct tl_source *source, pid_t pid, uint64_t time)
{
	char link[32], program[PATH_MAX] = "";
	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	if (source->awaits_exec || readlink(link, program, sizeof(program) - 1) < 0)
		*program = '\0';
	TL_TRY(tl_source_mark_groups(source, TALLY_LOG_ATTACH, pid, program));
	return pid < 0 ? tl_existing_processes(source, time)
		       : tl_existing_process(source, pid, !source->awaits_exec, time);
}

struct tally_error *tl_source_begin(struct tl_source *source)
{
	struct tally_recorder *recorder = source->recorder;
	uint64_t time = recorder->has_begun ? source->added_ns : 0;
	if (!recorder->has_kernel && sees_kernel(source)) {
		recorder->has_kernel = true;
		TL_TRY(tl_existing_kernel(source, time));
	}
	const struct tally_event *event;
	for (size_t i = 0; (event = tally_events_get(events_of(source), i)); i++)
		TL_TRY(mark_event(source, i, TALLY_LOG_ALLOCATE, -1, event->spec));
	for (size_t i = 0; i < source->pid_count; i++)
		TL_TRY(log_attachment(source, source->pids[i], time));
	return copy_notes(source);
}

/* As perf does, each event ends with the total of its lost samples, which has no time. */
static struct tally_error *log_losses(struct tl_source *source, size_t event, uint64_t lost)
{
	const struct tally_sampler_stream *stream = first_stream(source, event);
	if (!stream || (!lost && !source->lost_records))
		return NULL;
	source->recorder->totals.lost += lost;
	struct tally_log_record record = tl_new_record(TALLY_LOG_LOST, -1, 0);
	record.event = source->log_events[stream->index];
	record.lost = (struct tally_log_lost){.count = lost, .samples_only = true};
	return tally_log_write(source->recorder->writer, &record);
}

struct tally_error *tl_source_end(struct tl_source *source)
{
	size_t count = source->event_count;
	TL_AUTO_FREE struct tally_sampler_total *totals = calloc(count + 1, sizeof(*totals));
	if (!totals)
		return tl_no_memory();
	TL_TRY(tally_sampler_totals(source->sampler, totals, count));
	for (size_t i = 0; i < count; i++)
		TL_TRY(log_losses(source, i, totals[i].lost - source->earlier[i].lost));
	for (size_t missed = tally_meter_missed(tally_sampler_meter(source->sampler));
	     source->missed < missed; source->missed++)
		TL_TRY(tl_source_mark_groups(source, TALLY_LOG_MISSED_INHERIT, -1, NULL));
	for (size_t i = 0; i < source->pid_count; i++)
		TL_TRY(tl_source_mark_groups(source, TALLY_LOG_DETACH, source->pids[i], NULL));
	return copy_notes(source);
}
