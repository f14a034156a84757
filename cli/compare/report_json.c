/* A comparison as JSON, with all that it takes to compare it again. */
#include "compare/comparison.h"
#include "saved/result.h"
#include "stat/report.h"

#include <math.h>

static void put_change(struct json *json, const struct measure *measure)
{
	static const char *const verdicts[] = {"unknown", "unclear", "lower", "higher"};
	const struct change *change = &measure->change;
	json_open_object(json, "change");
	json_put_real(json, "percent", change->percent);
	json_put_real(json, "low", change->low);
	json_put_real(json, "high", change->high);
	json_put_text(json, "verdict", verdicts[change->verdict]);
	json_put_text(json, "status", tally_status_name(change->status));
	json_put_text(json, "why", change->why);
	json_put_bool(json, "gated", measure->gated);
	json_put_bool(json, "fails", change->fails);
	json_close_object(json);
}

static void put_measure(struct json *json, const struct measure *measure, bool is_base)
{
	const struct variation *spread =
		measure->why ? &(struct variation){0} : &measure->variation;
	json_open_object(json, NULL);
	json_put_text(json, "name", measure->name);
	json_put_text(json, "kind", measure_kinds[measure->kind]);
	json_put_text(json, "status", tally_status_name(measure->status));
	json_put_real(json, "value", spread->runs ? spread->mean : NAN);
	json_put_text(json, "unit", measure->unit);
	json_put_text(json, "modes", measure->modes ? mode_letters(measure->modes) : NULL);
	json_put_text(json, "why", measure->why);
	variation_put_json(json, "spread", spread, 1);
	json_put_real(json, "step", measure->step);
	json_put_real(json, "margin", spread->runs ? measure->margins / (double)spread->runs : 0);
	if (is_base)
		json_put_null(json, "change");
	else
		put_change(json, measure);
	json_close_object(json);
}

void comparison_put_json(FILE *out, const struct comparison *comparison)
{
	struct json json = json_begin(out);
	bool failed = false;
	json_open_array(&json, "commands");
	for (size_t n = 0; n < comparison->subject_count; n++) {
		const struct subject *subject = &comparison->subjects[n];
		json_open_object(&json, NULL);
		json_put_text(&json, "command", subject->command);
		json_put_text(&json, "file", subject->file);
		json_put_text(&json, "host", subject->host);
		json_put_count(&json, "runs", subject->runs);
		if (subject->of_regions)
			json_put_text(&json, "totals_of", totals_of(true));
		json_open_array(&json, "measures");
		for (size_t i = 0; i < subject->measure_count; i++) {
			put_measure(&json, &subject->measures[i], n == 0);
			failed |= subject->measures[i].change.fails;
		}
		json_close_array(&json);
		json_close_object(&json);
	}
	json_close_array(&json);
	json_put_real(&json, "confidence", CONFIDENCE);
	json_put_real(&json, "fail_above", comparison->fail_above);
	json_put_bool(&json, "failed", failed);
	json_open_array(&json, "notes");
	for (size_t i = 0; i < comparison->notes.note_count; i++)
		json_put_text(&json, NULL, comparison->notes.notes[i]);
	json_close_array(&json);
	json_end(&json);
}
