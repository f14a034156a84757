#include "support/doctor.h"

json_t *doctor(const char *preamble, const char *confinement)
{
	struct outcome outcome = shell("%s\nconfined %s \"$(command -v tally)\" doctor --json",
				       preamble, confinement);
	if (outcome.status)
		FAIL("doctor exits with %d: %s", outcome.status, outcome.err);
	return parse_json(outcome.out);
}

const char *finding(json_t *report, const char *name)
{
	json_t *checks = json_at(report, "checks");
	for (size_t i = 0; i < json_array_size(checks); i++) {
		json_t *check = json_array_get(checks, i);
		const char *fix = json_string_value(json_object_get(check, "fix"));
		if (strcmp(text_at(check, "name"), name) == 0)
			return text_of("%s: %s | %s", text_at(check, "status"),
				       text_at(check, "detail"), fix ? fix : "");
	}
	FAIL("no check is called %s", name);
}
