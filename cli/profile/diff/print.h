/* A diff as text and as JSON. */
#ifndef CLI_PROFILE_DIFF_PRINT_H
#define CLI_PROFILE_DIFF_PRINT_H

#include "profile/diff/changes.h"

#include <stdio.h>

struct diff {
	const char *paths[2];
	struct tally_profile *profiles[2];
	struct side sides[2];
	struct changes changes;
	bool by_module, by_total, all;
};

void print_text_diff(const struct diff *diff, FILE *out);
void print_json_diff(const struct diff *diff, FILE *out);

#endif
