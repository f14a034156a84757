/* From FreeBSD's "name,qualifier,key=value" to Tally's specs. */
#ifndef PMC_CORE_SPEC_H
#define PMC_CORE_SPEC_H

#include "core/failure.h"

enum {
	SPEC_SIZE = 512
};

/* The length of the text up to the first comma that is not among a PMU's terms. */
size_t spec_part_length(const char *text);

/* Whether the text up to its first comma is a qualifier, and not an event. */
bool spec_is_qualifier(const char *text);

/* Also gives a list with that one event, which the caller frees. */
int spec_translate(struct tally_catalog *catalog, const char *text, char spec[SPEC_SIZE],
		   struct tally_events **events);

#endif
