#include "support/saved.h"

#include <inttypes.h>
#include <math.h>

static char *count_json(const char *event, const char *status, const char *values, int running_ns)
{
	return text_of("{\"event\": \"%s\", \"status\": \"%s\", %s, \"unit\": \"\", \"modes\": "
		       "\"ukh\", \"enabled_ns\": 1000, \"running_ns\": %d}",
		       event, status, values, running_ns);
}

static char *values_json(uint64_t value, uint64_t raw)
{
	return text_of("\"value\": %" PRIu64 ", \"raw\": %" PRIu64, value, raw);
}

char *exact_json(const char *event, uint64_t value)
{
	return count_json(event, "exact", values_json(value, value), 1000);
}

char *estimate_json(const char *event, uint64_t value, uint64_t half_width)
{
	char *values = values_json(value, value / 2);
	if (half_width)
		values = text_of("%s, \"low\": %" PRIu64 ", \"high\": %" PRIu64, values,
				 value - half_width, value + half_width);
	return count_json(event, "estimate", values, 500);
}

char *partial_json(const char *event, const char *status)
{
	bool raw = strcmp(status, "raw") == 0;
	return count_json(event, status, raw ? values_json(7, 7) : "\"value\": null", raw ? 10 : 0);
}

char *result_json(const char *counts, uint64_t elapsed_ns, const char *more)
{
	return text_of("{\"format\": 1, \"counts\": [%s], \"command\": [\"app\"], "
		       "\"elapsed_ns\": %" PRIu64 "%s}\n",
		       counts, elapsed_ns, more);
}

double normal_noise(uint64_t *seed)
{
	const uint64_t steps = 1 << 30;
	double radius = sqrt(-2 * log((double)(random_below(seed, steps) + 1) / (double)steps));
	return radius * cos(2 * M_PI * (double)random_below(seed, steps) / (double)steps);
}

json_t *output_of(struct outcome outcome, int status)
{
	if (outcome.status != status)
		FAIL("exit status %d, not %d: %s%s", outcome.status, status, outcome.err,
		     outcome.out);
	return parse_json(outcome.out);
}

json_t *measure_in(json_t *comparison, size_t command, const char *name)
{
	json_t *measures = json_at(comparison, text_of("commands.%zu.measures", command));
	for (size_t i = 0; i < json_array_size(measures); i++)
		if (strcmp(text_at(json_array_get(measures, i), "name"), name) == 0)
			return json_array_get(measures, i);
	FAIL("no measure %s in %s", name, json_dumps(comparison, 0));
}

bool has_alarm(json_t *comparison)
{
	for (size_t n = 1; n < json_array_size(json_at(comparison, "commands")); n++) {
		json_t *measures = json_at(comparison, text_of("commands.%zu.measures", n));
		for (size_t i = 0; i < json_array_size(measures); i++) {
			const char *verdict = text_at(measures, text_of("%zu.change.verdict", i));
			if (strcmp(verdict, "higher") == 0 || strcmp(verdict, "lower") == 0)
				return true;
		}
	}
	return false;
}
