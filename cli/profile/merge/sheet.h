/* A table of totals and their spread, followed by its outliers. */
#ifndef CLI_MERGE_SHEET_H
#define CLI_MERGE_SHEET_H

#include "common/table.h"
#include "profile/merge/across.h"

/* Set `out` and `sources`; the rest starts as zero. */
struct sheet {
	FILE *out;
	const struct sources *sources;
	struct table table, outliers;
};

struct sheet_row {
	const char *total, *name, *unit;
	const char *remark; /* NULL for none */
	bool doubtful;
	const struct across *across;
	struct precision precision;
};

void sheet_title(const struct sheet *sheet, const char *what);
void sheet_begin(struct sheet *sheet, const char *total_heading, const char *name_heading);
void sheet_add(struct sheet *sheet, const struct sheet_row *row);
void sheet_end(struct sheet *sheet);
void sheet_notes(const struct sheet *sheet);

#endif
