#include "stat/result.h"

#include "common/fail.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Opens a gap at `index` of an array that doubles whenever its count is a power of two. */
static void *insert(void *array, size_t *count, size_t index, size_t size)
{
	char **items = array;
	if (!(*count & (*count - 1)))
		*items = allocated(reallocarray(*items, *count ? *count * 2 : 1, size));
	char *gap = *items + index * size;
	memmove(gap + size, gap, ((*count)++ - index) * size);
	return memset(gap, 0, size);
}
#define INSERT(array, count, index) \
	((__typeof__(array))insert(&(array), &(count), (index), sizeof(*(array))))

static struct place place_new(int id, size_t event_count)
{
	struct place place = {
		.id = id,
		.readings = allocated(calloc(event_count, sizeof(struct tally_reading))),
		.present = allocated(calloc(event_count, sizeof(bool))),
		.running_sums = allocated(calloc(event_count, sizeof(uint64_t))),
	};
	for (size_t i = 0; i < event_count; i++)
		place.readings[i].status = TALLY_NOT_COUNTED;
	return place;
}

static void place_clear(struct place *place)
{
	free(place->readings);
	free(place->present);
	free(place->running_sums);
}

struct result result_new(size_t event_count)
{
	return (struct result){.event_count = event_count,
			       .total = place_new(-1, event_count),
			       .counts = allocated(calloc(event_count, sizeof(struct count)))};
}

void result_clear(struct result *result)
{
	place_clear(&result->total);
	for (size_t i = 0; i < result->event_count; i++)
		free(result->counts[i].parts);
	for (size_t i = 0; i < result->place_count; i++)
		place_clear(&result->places[i]);
	for (size_t i = 0; i < result->region_count; i++)
		result_clear(&result->regions[i]);
	if (result->marker_cost)
		result_clear(result->marker_cost);
	free(result->regions);
	free(result->marker_cost);
	free(result->counts);
	free(result->places);
	free(result->sets);
	free(result->metric_spreads);
	result_clear_notes(result);
}

void result_clear_notes(struct result *result)
{
	for (size_t i = 0; i < result->note_count; i++)
		free(result->notes[i]);
	free(result->notes);
}

void result_note(struct result *result, const char *format, ...)
{
	char *text;
	va_list args;
	va_start(args, format);
	text = allocated(vasprintf(&text, format, args) < 0 ? NULL : text);
	va_end(args);
	for (size_t i = 0; i < result->note_count; i++)
		if (strcmp(result->notes[i], text) == 0) {
			free(text);
			return;
		}
	*INSERT(result->notes, result->note_count, result->note_count) = text;
}

static struct place *find_place(struct result *result, int id, const char *name)
{
	size_t low = 0, high = result->place_count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (result->places[middle].id < id)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == result->place_count || result->places[low].id != id)
		*INSERT(result->places, result->place_count, low) =
			place_new(id, result->event_count);
	struct place *place = &result->places[low];
	snprintf(place->name, sizeof(place->name), "%s", name ? name : "");
	return place;
}

/* The first term is taken as it is, so that a sum of one reading is that reading. */
static void add_reading(struct place *place, size_t event, const struct tally_reading *reading)
{
	if (place->present[event])
		tally_reading_add(&place->readings[event], reading);
	else
		place->readings[event] = *reading;
	place->present[event] = true;
	place->running_sums[event] += reading->value;
}

static void add_part(struct count *count, const char *pmu, const struct tally_cpuset *cpus,
		     const struct tally_reading *reading)
{
	for (struct part *part = count->parts; part < count->parts + count->part_count; part++)
		if (strcmp(part->pmu, pmu) == 0 && memcmp(&part->cpus, cpus, sizeof(*cpus)) == 0) {
			tally_reading_add(&part->reading, reading);
			return;
		}
	*INSERT(count->parts, count->part_count, count->part_count) =
		(struct part){pmu, *cpus, *reading};
}

static const struct tally_part *part_at(struct tally_meter *meter, enum tally_split split,
					size_t index)
{
	const struct tally_part *part;
	check(tally_meter_part(meter, split, index, &part));
	return part;
}

struct result result_read(struct tally_meter *meter, const struct request *request, bool lap)
{
	size_t count = tally_events_count(tally_meter_events(meter));
	struct result result = result_new(count);
	check((lap ? tally_meter_lap : tally_meter_read)(meter, result.total.readings, count));
	memset(result.total.present, true, count);
	result.runs = 1;
	result.missed_tasks = tally_meter_missed(meter);

	const struct tally_part *part;
	for (size_t i = 0; (part = part_at(meter, TALLY_PER_PMU, i)); i++)
		add_part(&result.counts[part->event], part->pmu, part->cpus, &part->reading);
	for (size_t i = 0; request->per_cpu && (part = part_at(meter, TALLY_PER_CPU, i)); i++)
		add_reading(find_place(&result, part->cpu, NULL), part->event, &part->reading);
	for (size_t i = 0; request->per_thread && (part = part_at(meter, TALLY_PER_THREAD, i)); i++)
		add_reading(find_place(&result, part->tid, part->thread_name), part->event,
			    &part->reading);

	const struct tally_set_info *set;
	for (size_t i = 0; (set = tally_set_get(meter, i)); i++)
		*INSERT(result.sets, result.set_count, i) = *set;
	const char *note;
	for (size_t i = 0; (note = tally_meter_note(meter, i)); i++)
		result_note(&result, "%s", note);
	return result;
}

static void add_place(struct place *sum, const struct place *more, size_t event_count,
		      const size_t *events)
{
	for (size_t i = 0; i < event_count; i++) {
		size_t event = events ? events[i] : i;
		if (event != SIZE_MAX && more->present[i])
			add_reading(sum, event, &more->readings[i]);
	}
}

void result_add_counts(struct result *sum, const struct result *more, const size_t *events)
{
	add_place(&sum->total, &more->total, more->event_count, events);
	for (const struct place *place = more->places; place < more->places + more->place_count;
	     place++)
		add_place(find_place(sum, place->id, place->name), place, more->event_count,
			  events);
	for (size_t i = 0; i < more->event_count; i++) {
		size_t event = events ? events[i] : i;
		const struct count *count = &more->counts[i];
		for (size_t n = 0; event != SIZE_MAX && n < count->part_count; n++)
			add_part(&sum->counts[event], count->parts[n].pmu, &count->parts[n].cpus,
				 &count->parts[n].reading);
	}
	for (size_t i = 0; i < more->note_count; i++)
		result_note(sum, "%s", more->notes[i]);
}

static void take_sets(struct result *sum, const struct result *more, bool add)
{
	for (size_t i = 0; i < more->set_count; i++) {
		if (i == sum->set_count)
			INSERT(sum->sets, sum->set_count, i);
		struct tally_set_info before = add ? sum->sets[i] : (struct tally_set_info){0};
		sum->sets[i] = more->sets[i];
		sum->sets[i].runs += before.runs;
		sum->sets[i].active_ns += before.active_ns;
	}
}

/* Sets and missed tasks are running totals already. */
void result_add_interval(struct result *sum, const struct result *interval)
{
	result_add_counts(sum, interval, NULL);
	take_sets(sum, interval, false);
	sum->runs = 1;
	sum->missed_tasks = interval->missed_tasks;
	sum->elapsed_ns += interval->elapsed_ns;
	sum->time_ns = interval->time_ns;
	sum->has_exit = interval->has_exit;
	sum->exit = interval->exit;
}

void result_add_run(struct result *sum, const struct result *run)
{
	result_add_counts(sum, run, NULL);
	take_sets(sum, run, true);
	for (size_t i = 0; i < run->event_count; i++)
		if (has_value(&run->total.readings[i]))
			variation_add(&sum->counts[i].variation,
				      (double)run->total.readings[i].value);
	variation_add(&sum->elapsed, (double)run->elapsed_ns);
	if (sum->runs && sum->exit.status != run->exit.status)
		result_note(sum, "the runs ended with different exit statuses");
	sum->runs++;
	sum->missed_tasks += run->missed_tasks;
	sum->elapsed_ns += run->elapsed_ns;
	sum->has_exit = run->has_exit;
	sum->exit.user_ns += run->exit.user_ns;
	sum->exit.system_ns += run->exit.system_ns;
	if (run->exit.status) {
		sum->exit.status = run->exit.status;
		sum->exit.signal = run->exit.signal;
	}
	sum->control = run->control;
	if (run->control && !(variation_deviation(&run->control_counts) <
			      variation_deviation(&sum->control_counts)))
		sum->control_counts = run->control_counts;
}

void result_add_metrics(struct result *sum, const struct result *run,
			const struct tally_metrics *metrics)
{
	size_t count = tally_metrics_count(metrics);
	if (!sum->metric_spreads)
		sum->metric_spreads = allocated(calloc(count + 1, sizeof(struct variation)));
	for (size_t i = 0; i < count; i++) {
		struct tally_metric_result metric =
			tally_metrics_evaluate(metrics, i, run->total.readings, run->elapsed_ns);
		if (!metric.why)
			variation_add(&sum->metric_spreads[i], metric.value);
	}
}
