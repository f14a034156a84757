/* Finding tracefs, mounted or not. */
#ifndef TL_KERNEL_TRACEFS_H
#define TL_KERNEL_TRACEFS_H

#include <stdbool.h>

/*
 * Opens its folder of events below `root`, which is that of this machine if `live`. Gives a
 * descriptor, or the negative errno of the usual place.
 */
int tl_tracefs_open_events(int root, bool live);

#endif
