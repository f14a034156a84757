/* The PMUs of a machine that does not list them, as they follow from its CPUs. */
#include "machine/parts.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

static bool is_one_design(const struct tally_machine *machine, const struct tl_model *model)
{
	TALLY_FOR_EACH_CPU(cpu, &machine->online)
		if (!tl_models_are_alike(model, &machine->cpus.items[cpu].model))
			return false;
	return true;
}

static struct tl_pmu *named(const struct tl_pmus *pmus, const char *name)
{
	for (size_t i = 0; i < pmus->count; i++)
		if (strcmp(pmus->items[i].name, name) == 0)
			return &pmus->items[i];
	return NULL;
}

/* Intel's fourth fixed counter is that of slots. The E-cores skip it, and have three or six. */
static unsigned topdown_levels(const struct tl_model *model, const struct tl_design *design)
{
	static const unsigned char first_generation[] = {0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7};
	if (design->arch != TL_ARCH_INTEL || design->fixed_counters != 4)
		return 0;
	return model->family == 6 &&
			       memchr(first_generation, (int)model->model, sizeof(first_generation))
		       ? 1
		       : 2;
}

/* Adds the PMU of the CPUs that are like `first`, and takes them from `left`. */
static struct tally_error *assume_core(const struct tally_machine *machine,
				       const struct tl_cpu *first, struct tally_cpuset *left,
				       struct tl_pmus *pmus)
{
	struct tl_design design;
	tl_design_of(&first->model, &design);
	struct tl_pmu pmu = {
		.name = design.pmu, .kind = TL_PMU_CORE, .arch = design.arch, .assumed = true};
	pmu.assumed_topdown_levels = topdown_levels(&first->model, &design);
	TALLY_FOR_EACH_CPU(cpu, left)
		if (tl_models_are_alike(&first->model, &machine->cpus.items[cpu].model))
			tally_cpuset_add(&pmu.cpus, cpu);
	tl_cpuset_subtract(left, &pmu.cpus);
	/* Some hypervisors hide themselves. Real AMD CPUs with four counters lack the flag too. */
	bool is_withheld =
		first->lacks_pmu_flag && (first->is_virtual || design.arch == TL_ARCH_INTEL);
	if (!design.pmu[0] || is_withheld)
		return NULL;

	if (strcmp(pmu.name, "armv8_pmuv3") == 0)
		snprintf(design.pmu, sizeof(design.pmu), "armv8_pmuv3_%zu", pmus->count);
	if (first->model.role == TL_ROLE_CORE && is_one_design(machine, &first->model))
		pmu.name = "cpu";
	bool is_raw = strcmp(pmu.name, "cpu") == 0 || strcmp(pmu.name, "cpu_core") == 0;
	pmu.type = is_raw ? PERF_TYPE_RAW : PERF_TYPE_MAX + (uint32_t)pmus->count;
	if (!is_raw && !machine->snapshot) /* a made-up type must never reach the kernel */
		return NULL;
	struct tl_pmu *shared = named(pmus, pmu.name);
	if (!shared)
		return tl_pmus_add(pmus, &pmu);
	tl_cpuset_unite(&shared->cpus, &pmu.cpus);
	return NULL;
}

struct tally_error *tl_pmus_assume(const struct tally_machine *machine, struct tl_pmus *pmus)
{
	static const struct {
		const char *name;
		uint32_t type;
	} always[] = {{"breakpoint", PERF_TYPE_BREAKPOINT},
		      {"software", PERF_TYPE_SOFTWARE},
		      {"tracepoint", PERF_TYPE_TRACEPOINT}};
	struct tally_cpuset left = machine->online;
	TALLY_FOR_EACH_CPU(cpu, &left)
		TL_TRY(assume_core(machine, &machine->cpus.items[cpu], &left, pmus));
	for (size_t i = 0; i < TL_LENGTH(always); i++)
		TL_TRY(tl_pmus_add(pmus, &(struct tl_pmu){.name = always[i].name,
							  .type = always[i].type,
							  .cpus = machine->online,
							  .assumed = true}));
	return NULL;
}
