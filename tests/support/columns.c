#include "support/columns.h"

#include <stdio.h>

struct outcome pmcstat(const char *format, ...)
{
	char arguments[4096];
	va_list args;
	va_start(args, format);
	vsnprintf(arguments, sizeof(arguments), format, args);
	va_end(args);
	struct outcome outcome = shell("pmcstat %s", arguments);
	if (outcome.status)
		FAIL("pmcstat %s: %s", arguments, outcome.err);
	return outcome;
}

/* A cell ends where its title does. */
const char *cell_of(const char *table, size_t row, size_t column)
{
	const char *header = strstr(table, "# "), *line = header;
	if (!header)
		FAIL("no table in: %s", table);
	size_t start = 1, end = 1;
	for (size_t i = 0; i <= column; i++) {
		start = end;
		end += strspn(header + end, " ");
		end += strcspn(header + end, " \n");
	}
	for (size_t i = 0; line && i <= row; i++)
		line = strchr(line + 1, '\n');
	if (!line || *++line != ' ')
		return NULL;
	size_t length = strcspn(line, "\n");
	const char *cell = length < end ? "" : text_of("%.*s", (int)(end - start), line + start);
	return cell + strspn(cell, " ");
}

uint64_t number_in(const char *table, size_t row, size_t column)
{
	const char *cell = cell_of(table, row, column);
	if (!cell || !*cell || cell[strspn(cell, "0123456789")])
		FAIL("no number in row %zu and column %zu of: %s", row, column, table);
	return strtoull(cell, NULL, 10);
}

uint64_t sum_of_column(const char *table, size_t column)
{
	uint64_t sum = 0;
	for (size_t row = 0; cell_of(table, row, column); row++)
		sum += number_in(table, row, column);
	return sum;
}
