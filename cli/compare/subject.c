#include "common/fail.h"
#include "compare/comparison.h"
#include "stat/metrics.h"

#include <stdlib.h>
#include <string.h>

enum {
	MAX_SUBJECTS = 100,
	MAX_MEASURES = 2048,
	/* The kernel adds to a process's resident size in batches of 32 pages or more. */
	MEMORY_STEP = 128 * 1024
};

const char *const measure_kinds[] = {"time", "memory", "event", "metric", NULL};

struct subject *comparison_add(struct comparison *comparison)
{
	size_t index = comparison->subject_count++;
	if (index == MAX_SUBJECTS)
		fail("a comparison has at most %d commands and results", MAX_SUBJECTS);
	comparison->subjects =
		allocated(reallocarray(comparison->subjects, index + 1, sizeof(struct subject)));
	return memset(&comparison->subjects[index], 0, sizeof(struct subject));
}

void measure_clear(struct measure *measure)
{
	free(measure->name);
	free(measure->unit);
	free(measure->why);
}

void comparison_clear(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->subject_count; i++) {
		struct subject *subject = &comparison->subjects[i];
		for (size_t n = 0; n < subject->measure_count; n++)
			measure_clear(&subject->measures[n]);
		free(subject->measures);
		free(subject->command);
		free(subject->host);
	}
	free(comparison->subjects);
	result_clear_notes(&comparison->notes);
	request_clear(&comparison->request);
}

struct measure *subject_find(const struct subject *subject, enum measure_kind kind,
			     const char *name)
{
	for (size_t i = 0; i < subject->measure_count; i++)
		if (subject->measures[i].kind == kind &&
		    strcmp(subject->measures[i].name, name) == 0)
			return &subject->measures[i];
	return NULL;
}

struct measure *subject_measure(struct subject *subject, enum measure_kind kind, const char *name,
				const char *core_type, const char *unit)
{
	char *whole = core_type && *core_type ? formatted("%s (%s)", name, core_type)
					      : formatted("%s", name);
	struct measure *measure = subject_find(subject, kind, whole);
	if (measure) {
		free(whole);
		return measure;
	}
	size_t index = subject->measure_count++;
	if (index == MAX_MEASURES)
		fail("a comparison has at most %d events and metrics", MAX_MEASURES);
	subject->measures = allocated(reallocarray(subject->measures, index + 1, sizeof(*measure)));
	subject->measures[index] =
		(struct measure){whole, formatted("%s", unit), kind,
				 .step = kind == MEASURE_MEMORY ? MEMORY_STEP : 0};
	return &subject->measures[index];
}

void measure_add(struct measure *measure, const struct tally_metric_result *result,
		 const struct variation *spread)
{
	if (result->status > measure->status)
		measure->status = result->status;
	if (result->why && !measure->why)
		measure->why = formatted("%s", result->why);
	if (result->why)
		return;
	uint64_t before = measure->variation.runs;
	if (spread && spread->runs)
		variation_join(&measure->variation, spread);
	else
		variation_add(&measure->variation, result->value);
	if (result->high > result->low)
		measure->margins += (result->high - result->low) / 2 *
				    (double)(measure->variation.runs - before);
}

void measure_add_reading(struct measure *measure, const struct tally_reading *reading,
			 uint64_t runs, double scale, const struct variation *spread)
{
	struct tally_metric_result result = reading_mean(reading, runs, scale);
	if (!has_value(reading))
		result.why = absence_of(reading->status);
	measure->modes |= reading->modes;
	measure->step = scale;
	measure_add(measure, &result, spread);
}
