/* The events and metrics of the first result, which every other must have too. */
#include "common/fail.h"
#include "profile/merge/totals.h"
#include "stat/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ALIKE_FIX "merge only results that were counted with the same options"

static struct total_metric take_metric(const struct saved_metric *metric)
{
	return (struct total_metric){
		formatted("%s", metric->name),
		formatted("%s", metric->unit),
		formatted("%s", metric->core_type),
		formatted("%s", metric->recipe),
		node_count(node_at(metric->node, "beside"), NO_NUMBER),
		node_count(node_at(metric->node, "level"), NO_NUMBER),
		node_count(node_at(metric->node, "parent"), NO_NUMBER),
	};
}

void model_take(struct totals *totals, const struct saved_result *result)
{
	totals->runs = result->runs;
	totals->of_regions = saved_is_of_regions(result->root);
	totals->event_count = result->event_count;
	totals->metric_count = result->metric_count;
	totals->events = allocated(calloc(result->event_count + 1, sizeof(*totals->events)));
	totals->metrics = allocated(calloc(result->metric_count + 1, sizeof(*totals->metrics)));
	for (size_t i = 0; i < result->event_count; i++) {
		const struct saved_event *event = &result->events[i];
		totals->events[i] = (struct total_event){formatted("%s", event->spec),
							 formatted("%s", event->name),
							 formatted("%s", event->unit),
							 event->scale,
							 {0}};
	}
	for (size_t i = 0; i < result->metric_count; i++) {
		totals->metrics[i] = take_metric(&result->metrics[i]);
		totals->recipe_bytes += strlen(result->metrics[i].recipe);
	}
}

void model_clear(struct totals *totals)
{
	for (size_t i = 0; i < totals->event_count; i++) {
		free(totals->events[i].spec);
		free(totals->events[i].name);
		free(totals->events[i].unit);
	}
	for (size_t i = 0; i < totals->metric_count; i++) {
		free(totals->metrics[i].name);
		free(totals->metrics[i].unit);
		free(totals->metrics[i].core_type);
		free(totals->metrics[i].recipe);
	}
	free(totals->events);
	free(totals->metrics);
}

static void check_names(const struct totals *totals, const struct saved_result *result,
			const char *first)
{
	for (size_t i = 0; i < totals->event_count || i < result->event_count; i++) {
		const char *wanted = i < totals->event_count ? totals->events[i].spec : "nothing";
		const char *found = i < result->event_count ? result->events[i].spec : "nothing";
		if (strcmp(wanted, found) != 0 || i >= totals->event_count ||
		    i >= result->event_count)
			saved_refuse(result->root.file, ALIKE_FIX,
				     "it has other events: %.200s where %.200s has %.200s", found,
				     first, wanted);
	}
}

static void check_event(struct totals *totals, const struct saved_result *result, size_t index,
			const char *first)
{
	const struct tally_reading *sum = &totals->whole.readings[index];
	const struct tally_reading *reading = &result->readings[index];
	const struct total_event *wanted = &totals->events[index];
	const struct saved_event *event = &result->events[index];
	bool lacked = sum->status == TALLY_UNSUPPORTED,
	     lacks = reading->status == TALLY_UNSUPPORTED;
	if (lacked != lacks) {
		char *note = formatted("%s has no total: only some machines have it", wanted->name);
		sources_add_note(&totals->sources, note);
		free(note);
	}
	if (lacked || lacks)
		return;
	if (wanted->scale != event->scale || strcmp(wanted->unit, event->unit) != 0)
		saved_refuse(result->root.file, ALIKE_FIX, "it has %s in another unit than %s",
			     event->spec, first);
	if (sum->modes && reading->modes && sum->modes != reading->modes)
		saved_refuse(result->root.file,
			     "count as the same user everywhere, or with :u after each event",
			     "it has %s in the modes '%s', and the results before it in '%s'",
			     event->spec, mode_letters(reading->modes), mode_letters(sum->modes));
}

/* Implied ratios follow from the events, and come after the metrics that were asked for. */
static void check_metrics(const struct totals *totals, const struct saved_result *result,
			  const char *first)
{
	for (size_t i = 0; i < totals->metric_count || i < result->metric_count; i++) {
		const struct total_metric *wanted = &totals->metrics[i];
		const struct saved_metric *found = &result->metrics[i];
		bool is_wanted = i < totals->metric_count && wanted->beside == NO_NUMBER;
		bool is_found = i < result->metric_count && !found->implied;
		if (!is_wanted && !is_found)
			return;
		if (is_wanted != is_found || strcmp(wanted->name, found->name) != 0)
			saved_refuse(result->root.file, ALIKE_FIX, "it has other metrics than %s",
				     first);
		if (strcmp(wanted->recipe, found->recipe) != 0)
			saved_refuse(result->root.file, "merge each kind of machine by itself",
				     "it has another formula for %s than %s", found->name, first);
	}
}

void model_check(struct totals *totals, const struct saved_result *result)
{
	const char *first = totals->sources.list->given;
	if (saved_is_of_regions(result->root) != totals->of_regions)
		saved_refuse(result->root.file, TOTALS_FIX,
			     "it has the totals of %s, and %s those of %s",
			     totals_of(!totals->of_regions), first, totals_of(totals->of_regions));
	check_names(totals, result, first);
	for (size_t i = 0; i < totals->event_count; i++)
		check_event(totals, result, i, first);
	check_metrics(totals, result, first);
	if (result->runs != totals->runs)
		saved_refuse(result->root.file, ALIKE_FIX,
			     "it has -r %" PRIu64 ", and %s has -r %" PRIu64, result->runs, first,
			     totals->runs);
}
