/* -p, -t, -a, -C, -G and --no-inherit, which every command that measures shares. */
#ifndef CLI_TARGET_H
#define CLI_TARGET_H

#include <getopt.h>
#include <tally/command.h>
#include <tally/meter.h>

/* Above the values that commands give their own long options. */
enum {
	OPTION_NO_CHILDREN = 0x1100,
	OPTION_PAUSED
};

#define TARGET_LETTERS "p:t:aC:G:i"

/* Entries for a table of long options. */
/* clang-format off */
#define TARGET_OPTIONS                            \
	{"pid", required_argument, NULL, 'p'},    \
	{"tid", required_argument, NULL, 't'},    \
	{"all-cpus", no_argument, NULL, 'a'},     \
	{"cpu", required_argument, NULL, 'C'},    \
	{"cgroup", required_argument, NULL, 'G'}, \
	{"no-inherit", no_argument, NULL, 'i'},   \
	{"paused", no_argument, NULL, OPTION_PAUSED}, \
	{"no-children", no_argument, NULL, OPTION_NO_CHILDREN}
/* clang-format on */

#define TARGET_HELP                                                                         \
	"  -p, --pid PIDS      running processes, with their old and new threads\n"         \
	"  -t, --tid TIDS      running threads\n"                                           \
	"  -a, --all-cpus      everything on every CPU\n"                                   \
	"  -C, --cpu CPUS      everything on these CPUs; with -p or -t, only while there\n" \
	"  -G, --cgroup NAME   everything in a cgroup\n"                                    \
	"  -i, --no-inherit    leave out new threads and child processes\n"                 \
	"      --no-children   leave out child processes, and keep new threads\n"           \
	"      --paused        wait for the command to call tally_resume()\n"

struct target_choice {
	pid_t *ids; /* the caller frees them */
	size_t id_count;
	bool ids_are_threads, all_cpus, has_cpus, paused;
	struct tally_cpuset cpus;
	const char *cgroup;
	enum tally_follow follow;
};

/* Takes optarg if the option is one of TARGET_OPTIONS. Exits on a mistake. */
bool target_option(struct target_choice *choice, int option);

/* What is wrong with the options taken together, or NULL. */
const char *target_conflict(const struct target_choice *choice);

/* Whether no option names a target, so that the command is one. */
bool target_is_command(const struct target_choice *choice);

/* The result points into the choice, or to `command`, the id of a held command. */
struct tally_target chosen_target(const struct target_choice *choice, const pid_t *command);

#endif
