/* Finding out what works on this machine, by trying it. */
#ifndef TALLY_TRIAL_H
#define TALLY_TRIAL_H

#include <tally/event.h>

TALLY_BEGIN

/*
 * Samples the calling thread on one event of a list, in user mode unless its spec says otherwise,
 * until a sample arrives. The error says why none did. Uses up to 0.2 s of CPU time.
 */
TALLY_API struct tally_error *tally_try_sampling(const struct tally_events *events, size_t event);

TALLY_END

#endif
