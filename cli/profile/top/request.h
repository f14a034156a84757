/* What `tally top` was asked to do. */
#ifndef CLI_TOP_REQUEST_H
#define CLI_TOP_REQUEST_H

#include "profile/record/request.h"
#include "profile/top/heat.h"

struct top_request {
	struct record_request sampling;
	struct heat_query query;
	uint64_t interval_ns, half_life_ns;
	uint64_t refreshes; /* 0 for no end */
	size_t rows;        /* of plain text */
	bool plain;
};

/* Exits on a mistake, and after --help. */
void top_request_parse(int argc, char **argv, struct top_request *request);

#endif
