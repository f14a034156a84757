/* The README and docs/, read as the plain Markdown that they keep to. */
#ifndef TESTS_MANUAL_H
#define TESTS_MANUAL_H

#include "support/test.h"

struct manual_line {
	const char *text;
	const char *fence; /* what follows the opening ``` of its block; NULL for prose */
	unsigned number;
	bool opens; /* it is the first of its block */
};

struct manual_page {
	const char *path; /* from manual_folder() */
	struct manual_line *lines;
	size_t line_count; /* without the fences */
};

/* The checkout, or in the guest the folder that the pages were copied to. */
const char *manual_folder(void);

/* Fails on code that is indented or fenced otherwise, since no test would see it. */
const struct manual_page *manual_pages(size_t *count);

/* Whether any line of the page holds `text`. */
bool manual_mentions(const struct manual_page *page, const char *text);

#endif
