/* The rows of a table or a tree as text. */
#ifndef CLI_PROFILE_REPORT_ROWS_H
#define CLI_PROFILE_REPORT_ROWS_H

#include "common/table.h"
#include "profile/report/report.h"

enum {
	MAX_EVENTS_SHOWN = 6
};

struct layout {
	struct tally_profile *profile;
	const struct report_request *request;
	FILE *out;
	enum tally_profile_key by;
	bool with_totals;
	size_t events[MAX_EVENTS_SHOWN], event_count; /* those that get columns */
};

struct layout choose_layout(struct tally_profile *profile, const struct report_request *request,
			    FILE *out);
void print_rows(const struct layout *layout, const struct tally_profile_row *rows, size_t count);

#endif
