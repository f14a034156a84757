/* Sets of CPU numbers. A set is a plain value: copy it freely; all zero is the empty set. */
#ifndef TALLY_CPUSET_H
#define TALLY_CPUSET_H

#include <tally/error.h>

TALLY_BEGIN_DECLS

#define TALLY_MAX_CPUS 8192
/* Room for the list form of any set. */
#define TALLY_CPUSET_TEXT_SIZE (TALLY_MAX_CPUS * 4)

struct tally_cpuset {
	uint64_t bits[TALLY_MAX_CPUS / 64];
};

/* Reads a list such as "0-3,8". Blank text is the empty set. */
TALLY_API struct tally_error *tally_cpuset_parse(const char *text, struct tally_cpuset *set);

/* Writes the list form and returns text. A list that does not fit ends in "...". */
TALLY_API char *tally_cpuset_format(const struct tally_cpuset *set, char *text, size_t size);

/* Ignores a number outside 0 to TALLY_MAX_CPUS - 1. */
TALLY_API void tally_cpuset_add(struct tally_cpuset *set, int cpu);
TALLY_API bool tally_cpuset_has(const struct tally_cpuset *set, int cpu);

/* The lowest CPU above `after`, or -1. */
TALLY_API int tally_cpuset_next(const struct tally_cpuset *set, int after);

/* NOLINTBEGIN(bugprone-macro-parentheses): cpu is a name being declared */
#define TALLY_FOR_EACH_CPU(cpu, set) \
	for (int cpu = -1; ((cpu) = tally_cpuset_next((set), (cpu))) >= 0;)
/* NOLINTEND(bugprone-macro-parentheses) */

TALLY_END_DECLS

#endif
