/* A machine: its CPUs, core types and PMUs, live or from a snapshot of /proc and /sys. */
#ifndef TALLY_MACHINE_H
#define TALLY_MACHINE_H

#include <tally/cpuset.h>

TALLY_BEGIN

/* May be shared between threads. */
struct tally_machine;

/* `snapshot` is a folder that holds proc/ and sys/, or NULL for this machine. */
TALLY_API struct tally_error *tally_machine_open(const char *snapshot,
						 struct tally_machine **machine);
TALLY_API void tally_machine_free(struct tally_machine *machine);

/* The CPUs that were online when the machine was opened. */
TALLY_API const struct tally_cpuset *tally_machine_online(const struct tally_machine *machine);

TALLY_END

#endif
