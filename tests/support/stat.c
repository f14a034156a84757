#include "support/stat.h"

#include <stdio.h>

json_t *document_of(struct outcome outcome, int status)
{
	if (outcome.status != status)
		FAIL("exit status %d, not %d: %s", outcome.status, status, outcome.err);
	return parse_json(outcome.err);
}

json_t *stat_json(const char *format, ...)
{
	char arguments[8192];
	va_list args;
	va_start(args, format);
	vsnprintf(arguments, sizeof(arguments), format, args);
	va_end(args);
	return document_of(shell("tally stat --json %s", arguments), 0);
}

uint64_t exact_value(json_t *document, size_t event)
{
	json_t *count = json_at(document, text_of("counts.%zu", event));
	if (strcmp(text_at(count, "status"), "exact") != 0)
		FAIL("count %zu is not exact: %s", event, json_dumps(document, 0));
	return (uint64_t)number_at(count, "value");
}

const char *notes_in(json_t *document)
{
	const char *all = "";
	for (size_t i = 0; i < json_array_size(json_at(document, "notes")); i++)
		all = text_of("%s%s\n", all, text_at(document, text_of("notes.%zu", i)));
	return all;
}
