/* From what the user typed to one function. Failures exit. */
#ifndef CLI_ANNOTATE_CHOOSE_H
#define CLI_ANNOTATE_CHOOSE_H

#include "profile/annotate/listing.h"

static inline void add_amount(struct tally_profile_amount *sum, struct tally_profile_amount more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

/*
 * Begins the listing of the function called `name`, or of the hottest if that is NULL. `pick`
 * chooses among several, from 1; with 0 there must be just one.
 */
void choose_function(struct listing *listing, const char *name, size_t pick);

#endif
