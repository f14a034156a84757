/* How the files of this folder fit together. */
#ifndef TL_MACHINE_PARTS_H
#define TL_MACHINE_PARTS_H

#include "base/cpuset.h"
#include "base/file.h"
#include "base/notes.h"
#include "base/util.h"
#include "machine/machine.h"

#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>

struct tl_pmus {
	struct tl_pmu *items;
	size_t count;
	bool listed; /* sysfs shows some PMU */
};

struct tally_machine {
	atomic_uint references;
	char *snapshot; /* NULL for this machine */
	int root;
	struct tally_cpuset online;

	pthread_mutex_t lock; /* guards the loading of what follows */
	bool has_pmus;
	struct tl_pmus pmus;
};

/* Reads a CPU list below the root. Returns 0 or an errno, which is EINVAL for a malformed one. */
TL_PRINTF(3)
int tl_read_cpus(const struct tally_machine *machine, struct tally_cpuset *cpus,
		 const char *path_format, ...);

/* NULL, with errno, on failure. */
DIR *tl_open_folder(const struct tally_machine *machine, const char *path);

struct tally_error *tl_pmus_scan(const struct tally_machine *machine, struct tl_pmus *pmus);
/* Copies the name. */
struct tally_error *tl_pmus_add(struct tl_pmus *pmus, const struct tl_pmu *pmu);
void tl_pmus_clear(struct tl_pmus *pmus);

#endif
