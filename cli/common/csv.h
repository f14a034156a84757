/* Writing CSV as RFC 4180 has it, with any separator. */
#ifndef CLI_CSV_H
#define CLI_CSV_H

#include <stdbool.h>
#include <stdio.h>

struct csv {
	FILE *out;
	const char *separator;
	bool in_row;
};

/* A field of our own making, such as a number. It is quoted if it holds the separator. */
__attribute__((format(printf, 2, 3))) void csv_put(struct csv *csv, const char *format, ...);
/* Text from elsewhere. If a spreadsheet would run it as a formula, it gets a leading apostrophe. */
__attribute__((format(printf, 2, 3))) void csv_put_text(struct csv *csv, const char *format, ...);
void csv_skip(struct csv *csv, int fields);
void csv_end_row(struct csv *csv);

#endif
