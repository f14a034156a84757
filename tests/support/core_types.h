/* A machine's core types and notes as text, for comparing with known truth. */
#ifndef TESTS_CORE_TYPES_H
#define TESTS_CORE_TYPES_H

#include "support/test.h"

/* A NULL snapshot is this machine. Types are joined by "; ". */

/* "NAME CPUS", and " offline CPUS" where the type has some. */
const char *core_types_of(const char *snapshot);

/* "PMU GENERAL+FIXEDxBITS", with a ? after what is assumed; "none" for a type without a PMU. */
const char *counters_of(const char *snapshot);

/* "SOCKET|SOCKET offline CPUS", with a ? for unknown sockets. */
const char *layout_of(const char *snapshot);

/* Each on a line. */
const char *machine_notes_of(const char *snapshot);

#endif
