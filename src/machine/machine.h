/* What the rest of the library needs of a machine. */
#ifndef TL_MACHINE_MACHINE_H
#define TL_MACHINE_MACHINE_H

#include <tally/machine.h>

enum tl_pmu_kind {
	TL_PMU_SOFTWARE, /* needs no counter, so is never multiplexed: software, tracepoint, msr */
	TL_PMU_CORE,
	TL_PMU_UNCORE, /* counts a socket or a device, never a task */
};

/* Lasts as long as its machine. */
struct tl_pmu {
	const char *name;
	uint32_t type;
	enum tl_pmu_kind kind;
	struct tally_cpuset cpus; /* online CPUs that it serves; for uncore, its cpumask */
};

/* Takes another reference, which tally_machine_free() drops. */
struct tally_machine *tl_machine_keep(struct tally_machine *machine);
bool tl_machine_is_live(const struct tally_machine *machine);

/* A descriptor of the folder that holds proc/ and sys/, for base/file.h. */
int tl_machine_root(const struct tally_machine *machine);

/* Every PMU: the core PMUs first, in the order of their CPUs. */
struct tally_error *tl_machine_pmus(struct tally_machine *machine, const struct tl_pmu **pmus,
				    size_t *count);

/* The error for an event that needs a core PMU where there is none: why not, and the fix. */
struct tally_error *tl_machine_no_pmu(struct tally_machine *machine, const char *spec);

#endif
