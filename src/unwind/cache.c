#include "unwind/cache.h"

#include <string.h>

static void find_rule(const struct tl_arch *arch, struct tl_module *module, uint64_t offset,
		      bool interrupted, struct tl_rule *rule)
{
	*rule = (struct tl_rule){.kind = TL_RULE_NO_DATA};
	uint64_t address;
	if (tl_module_machine(module) != arch->machine ||
	    !tl_module_address(module, offset, &address))
		return;
	/* Only in these two does a trampoline have call-frame data that misleads. */
	bool code_first = tl_module_kind(module) == TL_MODULE_VDSO ||
			  strncmp(tl_module_name(module), "ld-", 3) == 0;
	if (code_first && tl_rule_for_trampoline(arch, module, address, rule))
		return;
	/* Separate debug files are slow to load, so they come last. */
	if (!tl_rule_from_cfi(arch, tl_module_eh_frame(module), address, rule) &&
	    !tl_rule_for_trampoline(arch, module, address, rule) &&
	    !tl_rule_from_code(arch, module, address, interrupted, rule))
		tl_rule_from_cfi(arch, tl_module_debug_frame(module), address, rule);
}

static struct tl_rule_slot *find_slot(struct tl_rule_cache *cache, const struct tl_module *module,
				      uint64_t key)
{
	uint64_t hash = (key + ((uintptr_t)module << 16)) * UINT64_C(0x9e3779b97f4a7c15);
	for (size_t at = hash >> (64 - TL_CACHE_BITS);; at = (at + 1) % TL_CACHE_SLOTS) {
		struct tl_rule_slot *slot = &cache->slots[at];
		if (!slot->module || (slot->key == key && slot->module == module))
			return slot;
	}
}

const struct tl_rule *tl_rule_cache_get(struct tl_rule_cache *cache, const struct tl_arch *arch,
					struct tl_module *module, uint64_t offset, bool interrupted)
{
	uint64_t key = offset << 1 | interrupted;
	struct tl_rule_slot *slot = find_slot(cache, module, key);
	if (slot->module)
		return slot->rule;

	if (cache->used_slots == TL_CACHE_SLOTS / 2 ||
	    cache->used_terms + TL_MAX_RULE_TERMS > TL_CACHE_TERMS) {
		memset(cache->slots, 0, sizeof(cache->slots));
		cache->used_slots = cache->used_terms = 0;
		slot = find_slot(cache, module, key);
	}
	struct tl_rule *rule = (struct tl_rule *)&cache->terms[cache->used_terms];
	find_rule(arch, module, offset, interrupted, rule);
	cache->used_terms += sizeof(*rule) / sizeof(*cache->terms) + rule->count;
	cache->used_slots++;
	*slot = (struct tl_rule_slot){module, key, rule};
	return rule;
}
