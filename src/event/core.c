/* Generic and vendors' names on one core PMU. */
#include "base/cpuset.h"
#include "base/file.h"
#include "base/util.h"
#include "event/resolver.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static struct tally_error *lacks_event(struct tl_resolver *resolver, const struct tl_device *device)
{
	const struct tl_pmu *pmu = device->pmu;
	struct tally_error *reason =
		tl_error(TALLY_ERROR_UNSUPPORTED, "the PMU %s %s no event for '%.*s'", pmu->name,
			 pmu->assumed ? "is not in the snapshot, which so shows" : "has",
			 TL_SHOW(resolver->spec->text));
	return tl_lacks(resolver, tl_with_fix(reason, "'tally list' shows the events that it has"));
}

/* The kernel's alias for the same event, or NULL. */
static struct tally_error *find_twin(struct tl_device *device, const struct tl_generic *generic,
				     const struct tl_alias **alias)
{
	bool arm = device->pmu->arch == TL_ARCH_ARM_PMUV3;
	const char *names[] = {arm ? generic->arm_aliases[0] : generic->name,
			       arm ? generic->arm_aliases[1] : generic->short_name};
	*alias = NULL;
	for (size_t i = 0; !*alias && i < TL_LENGTH(names) && names[i]; i++)
		TL_TRY(tl_alias_find(device, names[i], alias));
	return NULL;
}

/* Whether having no alias for the event means not having the event. */
static bool alias_is_proof(const struct tl_device *device, const struct tl_generic *generic)
{
	enum tl_pmu_arch arch = device->pmu->arch;
	if (device->pmu->assumed || !device->alias_count || arch == TL_ARCH_OTHER)
		return false;
	return generic->type == PERF_TYPE_HARDWARE ||
	       (arch == TL_ARCH_ARM_PMUV3 && generic->arm_aliases[0]);
}

/* The kernel may bind a generic event to the PMU of a cluster that is offline. */
static bool has_offline_cpus(const struct tl_device *device)
{
	char list[2];
	int errnum = tl_read_text(device->root, list, sizeof(list), TL_CPU_FOLDER "/offline");
	return errnum == EFBIG || (!errnum && list[0]);
}

static bool prefers_alias(const struct tl_resolver *resolver, const struct tl_device *device,
			  const struct tl_generic *generic)
{
	bool several = resolver->catalog->core_count > 1;
	if (resolver->refined || device->pmu->arch != TL_ARCH_ARM_PMUV3)
		return resolver->refined || (several && device->pmu->arch == TL_ARCH_OTHER);
	/* Where Arm has two events for one name, kernels differ in which they know. */
	return several || generic->arm_aliases[1] || has_offline_cpus(device);
}

struct tally_error *tl_core_add_generic(struct tl_resolver *resolver, struct tl_device *device,
					const struct tl_generic *generic)
{
	const struct tl_pmu *pmu = device->pmu;
	const struct tl_alias *alias;
	TL_TRY(tl_aliases_load(device));
	TL_TRY(find_twin(device, generic, &alias));
	if (alias && prefers_alias(resolver, device, generic))
		return tl_draft_add_alias(resolver, device, alias);
	bool several = resolver->catalog->core_count > 1;
	/* Before Linux 6.6, Arm cannot take the PMU in the upper half of config. */
	if (!alias &&
	    (alias_is_proof(device, generic) || (several && pmu->arch == TL_ARCH_ARM_PMUV3)))
		return lacks_event(resolver, device);
	struct tl_draft *draft = tl_draft_add(resolver, device);
	if (!draft)
		return tl_no_memory();
	struct tally_encoding *encoding = &draft->encoding.public;
	encoding->type = generic->type;
	encoding->config = generic->config;
	if (several || (pmu->arch == TL_ARCH_INTEL && strcmp(pmu->name, "cpu") != 0))
		encoding->config |= (uint64_t)pmu->type << 32;
	return NULL;
}
