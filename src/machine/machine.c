#include "machine/parts.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int tl_read_cpus(const struct tally_machine *machine, struct tally_cpuset *cpus,
		 const char *path_format, ...)
{
	char path[PATH_MAX], text[TALLY_CPUSET_TEXT_SIZE];
	va_list args;
	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	int errnum = tl_read_text(machine->root, text, sizeof(text), "%s", path);
	if (errnum)
		return errnum;
	struct tally_error *error = tally_cpuset_parse(text, cpus);
	errnum = error ? EINVAL : 0;
	tally_error_free(error);
	return errnum;
}

static struct tally_error *attach(struct tally_machine *machine, const char *snapshot)
{
	if (snapshot && !(machine->snapshot = strdup(snapshot)))
		return tl_no_memory();
	machine->root = open(snapshot ? snapshot : "/", O_PATH | O_CLOEXEC);
	if (machine->root < 0)
		return tl_system_error(errno, "cannot open the snapshot %s", snapshot);
	int errnum = tl_read_cpus(machine, &machine->online, TL_CPU_FOLDER "/online");
	return errnum ? tl_system_error(errnum, "cannot read " TL_CPU_FOLDER "/online") : NULL;
}

struct tally_error *tally_machine_open(const char *snapshot, struct tally_machine **machine)
{
	struct tally_machine *made = calloc(1, sizeof(*made));
	if (!made)
		return tl_no_memory();
	made->root = -1;
	atomic_init(&made->references, 1);
	pthread_mutex_init(&made->lock, NULL);
	struct tally_error *error = attach(made, snapshot);
	if (error)
		tally_machine_free(made);
	else
		*machine = made;
	return error;
}

struct tally_machine *tl_machine_keep(struct tally_machine *machine)
{
	atomic_fetch_add(&machine->references, 1);
	return machine;
}

void tally_machine_free(struct tally_machine *machine)
{
	if (!machine || atomic_fetch_sub(&machine->references, 1) > 1)
		return;
	tl_pmus_clear(&machine->pmus);
	pthread_mutex_destroy(&machine->lock);
	tl_close_at(&machine->root);
	free(machine->snapshot);
	free(machine);
}

const struct tally_cpuset *tally_machine_online(const struct tally_machine *machine)
{
	return &machine->online;
}

bool tl_machine_is_live(const struct tally_machine *machine)
{
	return !machine->snapshot;
}

int tl_machine_root(const struct tally_machine *machine)
{
	return machine->root;
}

struct tally_error *tl_machine_pmus(struct tally_machine *machine, const struct tl_pmu **pmus,
				    size_t *count)
{
	pthread_mutex_lock(&machine->lock);
	struct tally_error *error =
		machine->has_pmus ? NULL : tl_pmus_scan(machine, &machine->pmus);
	machine->has_pmus = !error;
	*pmus = machine->pmus.items;
	*count = machine->pmus.count;
	pthread_mutex_unlock(&machine->lock);
	return error;
}

bool tl_machine_watchdog_is_on(const struct tally_machine *machine)
{
	long long on = 0;
	tl_read_number(machine->root, &on, "proc/sys/kernel/nmi_watchdog");
	return on;
}

bool tl_machine_smt_is_on(const struct tally_machine *machine)
{
	long long on = 0;
	tl_read_number(machine->root, &on, TL_CPU_FOLDER "/smt/active");
	return on;
}

struct tally_error *tl_machine_no_pmu(struct tally_machine *machine, const char *spec)
{
	(void)machine;
	return tl_error(TALLY_ERROR_UNSUPPORTED, "'%s' needs a hardware PMU, and there is none",
			spec);
}

struct tally_error *tally_machine_core_type(struct tally_machine *machine, size_t index,
					    const struct tally_core_type **type)
{
	(void)machine, (void)index;
	*type = NULL;
	return NULL;
}

struct tally_error *tl_machine_core_type_of(struct tally_machine *machine, const struct tl_pmu *pmu,
					    const struct tally_core_type **type)
{
	for (size_t i = 0;; i++) {
		TL_TRY(tally_machine_core_type(machine, i, type));
		if (!*type || tl_cpuset_overlap(&(*type)->cpus, &pmu->cpus))
			return NULL;
	}
}
