/* Which measures are compared and watched. Results that do not belong together are refused. */
#include "common/fail.h"
#include "compare/comparison.h"
#include "saved/result.h"
#include "stat/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
	TRUSTED_RUNS = 5
};

#define CHOOSE_FIX "measure both alike, or choose what both have with -e and -M"

static const char *name_of(const struct subject *subject)
{
	return subject->file ? subject->file : subject->command;
}

/* Finds the next name in a list such as "{a,b}, cpu/x=1,y=2/", and gives its length. */
static size_t next_name(const char **list)
{
	*list += strspn(*list, ",{} \t\r\n");
	size_t length = 0;
	for (bool in_terms = false;
	     (*list)[length] && (in_terms || !strchr(",{} \t\r\n", (*list)[length])); length++)
		in_terms ^= (*list)[length] == '/';
	return length;
}

/* A metric's name also stands for that metric on each core type. */
static bool is_called(const struct measure *measure, const char *name, size_t length)
{
	return strncasecmp(measure->name, name, length) == 0 &&
	       (!measure->name[length] || measure->name[length] == ' ');
}

static _Noreturn void refuse_name(const struct subject *subject, const char *name, size_t length)
{
	char fix[512] = "it has";
	for (size_t i = 0, used; i < subject->measure_count; i++) {
		used = strlen(fix);
		snprintf(fix + used, sizeof(fix) - used, "%s %s", i ? "," : "",
			 subject->measures[i].name);
	}
	fail_with_fix(fix, "%s has no measure called '%.*s'", name_of(subject), (int)length, name);
}

static void mark(const struct subject *subject, const char *list, bool *marks)
{
	size_t length = next_name(&list);
	do {
		bool found = false;
		for (size_t i = 0; i < subject->measure_count; i++)
			if (is_called(&subject->measures[i], list, length))
				found = marks[i] = true;
		if (!found)
			refuse_name(subject, list, length);
		list += length;
	} while ((length = next_name(&list)));
}

/* The measures of a command that is run are those that were asked for. */
static const struct subject *model_of(const struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->subject_count; i++)
		if (!comparison->subjects[i].file)
			return &comparison->subjects[i];
	return comparison->subjects;
}

static void choose(struct comparison *comparison, const struct subject *model, bool *chosen)
{
	const struct request *request = &comparison->request;
	bool by_name = model->file && request->wish_count;
	for (size_t i = 0; by_name && i < request->wish_count; i++)
		mark(model, request->wishes[i].text, chosen);
	for (size_t i = 0; i < model->measure_count; i++) {
		const struct measure *measure = &model->measures[i];
		chosen[i] |= !by_name || measure->kind <= MEASURE_MEMORY;
		for (size_t n = 0; measure->kind == MEASURE_MEMORY && n < comparison->subject_count;
		     n++)
			if (!subject_find(&comparison->subjects[n], measure->kind, measure->name))
				chosen[i] = false;
		if (measure->kind == MEASURE_MEMORY && !chosen[i])
			result_note(&comparison->notes, "peak memory is left out: only results of "
							"'tally compare' have it");
	}
}

static struct measure *counterpart(const struct subject *subject, const struct subject *model,
				   const struct measure *wanted)
{
	struct measure *found = subject_find(subject, wanted->kind, wanted->name);
	if (!found)
		fail_with_fix(CHOOSE_FIX, "%s lacks %s, which %s has", name_of(subject),
			      wanted->name, name_of(model));
	if (!measure_has_value(found) || !measure_has_value(wanted))
		return found;
	if (strcmp(found->unit, wanted->unit) != 0)
		fail_with_fix(CHOOSE_FIX, "%s has %s in another unit than %s", name_of(subject),
			      wanted->name, name_of(model));
	if (found->modes && wanted->modes && found->modes != wanted->modes)
		fail_with_fix("count both as the same user, or with :u after each event",
			      "%s has %s in the modes '%s', and %s in '%s'", name_of(subject),
			      wanted->name, mode_letters(found->modes), name_of(model),
			      mode_letters(wanted->modes));
	return found;
}

static void refuse_extras(const struct subject *subject, const struct subject *model)
{
	for (size_t i = 0; i < subject->measure_count; i++)
		if (subject->measures[i].kind != MEASURE_MEMORY)
			counterpart(model, subject, &subject->measures[i]);
}

static void refuse_other_totals(const struct subject *subject, const struct subject *model)
{
	if (subject->of_regions != model->of_regions)
		fail_with_fix(TOTALS_FIX, "%s has the totals of %s, and %s those of %s",
			      name_of(subject), totals_of(subject->of_regions), name_of(model),
			      totals_of(model->of_regions));
}

/* Moves the chosen measures of each subject to its front, and drops the others. */
static void arrange(struct comparison *comparison, const struct subject *model, const bool *chosen)
{
	size_t kept = 0;
	for (size_t i = 0; i < model->measure_count; i++) {
		struct measure wanted = model->measures[i];
		for (size_t n = 0; chosen[i] && n < comparison->subject_count; n++) {
			struct subject *subject = &comparison->subjects[n];
			struct measure *found = counterpart(subject, model, &wanted),
				       moved = *found;
			*found = subject->measures[kept];
			subject->measures[kept] = moved;
		}
		kept += chosen[i];
	}
	for (size_t n = 0; n < comparison->subject_count; n++)
		for (struct subject *subject = &comparison->subjects[n];
		     subject->measure_count > kept;)
			measure_clear(&subject->measures[--subject->measure_count]);
}

/* Unless it is named, the gate does not watch what this machine cannot measure at all. */
static void set_gate(struct comparison *comparison)
{
	const struct subject *base = comparison->subjects;
	bool *named = allocated(calloc(base->measure_count + 1, sizeof(bool)));
	if (comparison->gate)
		mark(base, comparison->gate, named);
	for (size_t n = 1; n < comparison->subject_count; n++)
		for (size_t i = 0; i < base->measure_count; i++) {
			const struct measure *before = &base->measures[i];
			struct measure *after = &comparison->subjects[n].measures[i];
			bool out_of_reach = before->why && after->why &&
					    (before->kind == MEASURE_MEMORY ||
					     (before->status == TALLY_UNSUPPORTED &&
					      after->status == TALLY_UNSUPPORTED));
			after->gated = comparison->gate ? named[i] : !out_of_reach;
		}
	free(named);
}

/* Of a value that falls on one of two levels, three runs a side lie wholly apart once in 32. */
static void note_few_runs(struct comparison *comparison)
{
	bool few = false, spread = false;
	for (size_t i = 0; i < comparison->subject_count; i++) {
		uint64_t runs = comparison->subjects[i].runs;
		few |= runs && runs < TRUSTED_RUNS;
		spread |= runs > 1;
	}
	if (few && spread)
		result_note(&comparison->notes,
			    "with fewer than %d runs, chance can pass for a change", TRUSTED_RUNS);
}

static void note_origins(struct comparison *comparison)
{
	const struct subject *base = comparison->subjects;
	for (const struct subject *subject = base + 1; subject < base + comparison->subject_count;
	     subject++) {
		if (subject->file != base->file)
			result_note(&comparison->notes,
				    "saved results were not run in turns with the others, so a "
				    "change in the machine's load or clock looks like a change");
		if (subject->host && base->host && strcmp(subject->host, base->host) != 0)
			result_note(&comparison->notes, "the results are from the hosts %s and %s",
				    base->host, subject->host);
	}
}

void comparison_match(struct comparison *comparison)
{
	const struct subject *model = model_of(comparison);
	for (size_t i = 0; i < comparison->subject_count; i++)
		refuse_other_totals(&comparison->subjects[i], model);
	bool *chosen = allocated(calloc(model->measure_count, sizeof(bool)));
	choose(comparison, model, chosen);
	if (model->file && !comparison->request.wish_count)
		for (size_t i = 1; i < comparison->subject_count; i++)
			refuse_extras(&comparison->subjects[i], model);
	arrange(comparison, model, chosen);
	free(chosen);
	if (!isnan(comparison->fail_above))
		set_gate(comparison);
	note_origins(comparison);
	note_few_runs(comparison);
}
