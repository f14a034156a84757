/* From the mappings of a log to the modules and places of a profile. */
#include "profile/profile.h"

/* NULL without memory. */
static struct tl_feed_module *meaning_of(struct tl_feed *feed, const struct tl_module *code)
{
	while (feed->module_count <= tl_module_index(code)) {
		struct tl_feed_module *added = TL_PUSH(feed->modules, feed->module_count);
		if (!added)
			return NULL;
		added->module = TL_NONE;
	}
	return &feed->modules[tl_module_index(code)];
}

static struct tally_error *add_mapping(struct tl_feed *feed, const struct tally_log_record *record,
				       const struct tl_build_id *build_id)
{
	const struct tally_log_map *map = &record->map;
	bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	struct tl_mmap mmap = {
		.pid = in_kernel ? TL_KERNEL_PID : (uint32_t)record->pid,
		.start = map->start,
		.length = map->length,
		.offset = map->offset,
		.path = map->path,
		.build_id = *build_id,
		.major = map->major,
		.minor = map->minor,
		.inode = map->inode,
		.generation = map->generation,
		.data = record->misc & PERF_RECORD_MISC_MMAP_DATA,
	};
	struct tl_module *code;
	TL_TRY(tl_symbols_map(feed->symbols, &mmap, &code));
	if (!code)
		return NULL;
	struct tl_feed_module *meaning = meaning_of(feed, code);
	if (!meaning)
		return tl_no_memory();
	meaning->build_id = map->build_id;
	meaning->start = map->start;
	return NULL;
}

struct tally_error *tl_feed_map(struct tl_feed *feed, const struct tally_log_record *record)
{
	const struct tally_log_map *map = &record->map;
	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL)
		return NULL;
	struct tl_build_id build_id = {.size = map->build_id.size};
	memcpy(build_id.bytes, map->build_id.bytes, sizeof(build_id.bytes));
	if (record->kind == TALLY_LOG_MAP)
		return add_mapping(feed, record, &build_id);
	if (record->kind == TALLY_LOG_BUILD_ID)
		return tl_symbols_expect(feed->symbols, map->path, &build_id);
	return map->removed ? NULL
			    : tl_symbols_add_kernel_code(feed->symbols, map->start, map->length,
							 map->path);
}

static uint32_t add_module(struct tally_profile *profile, struct tl_module *code,
			   const struct tally_profile_module *public)
{
	struct tl_profile_module *added = TL_PUSH(profile->modules, profile->info.module_count);
	if (!added)
		return TL_NONE;
	*added = (struct tl_profile_module){*public, code};
	/* The files of a live process may go when it does. */
	if (!profile->feed->log && tl_module_kind(code) == TL_MODULE_FILE)
		tl_module_open(code);
	return (uint32_t)profile->info.module_count - 1;
}

/* Logs share a file of one path and build id, and such a kernel at one address: each is read once.
 */
static uint32_t find_or_add_module(struct tally_profile *profile, struct tl_module *code,
				   const struct tl_feed_module *meaning)
{
	const struct tally_log_build_id *build_id = &meaning->build_id;
	struct tally_profile_module public = {
		.name = tl_pool_text(&profile->texts, tl_module_name(code)),
		.path = tl_pool_text(&profile->texts, tl_module_path(code)),
		.build_id = *build_id,
		.kernel = tl_module_kind(code) == TL_MODULE_KERNEL,
	};
	if (!public.name || !public.path)
		return TL_NONE;
	if (!build_id->size || (tl_module_kind(code) != TL_MODULE_FILE && !public.kernel))
		return add_module(profile, code, &public);
	struct build {
		uint64_t key[5];
		uint32_t module;
	} build = {.key = {(uintptr_t) public.path, public.kernel ? meaning->start : 0},
		   .module = TL_NONE};
	memcpy(&build.key[2], build_id->bytes, TL_MIN(build_id->size, sizeof(build_id->bytes)));
	uint32_t number = TL_INTERN(&profile->modules_by_build, &build, sizeof(build.key));
	if (number == TL_NONE)
		return TL_NONE;
	struct build *known = (struct build *)profile->modules_by_build.items + number;
	if (known->module == TL_NONE)
		known->module = add_module(profile, code, &public);
	return known->module;
}

uint32_t tl_profile_place(struct tally_profile *profile, uint32_t module, uint64_t offset)
{
	struct tl_place place = {
		.key = {module, offset}, .public = {module, offset}, .function = TL_NONE};
	uint32_t number = TL_INTERN(&profile->places, &place, sizeof(place.key));
	profile->info.place_count = profile->places.count;
	return number;
}

uint32_t tl_feed_place(struct tally_profile *profile, const struct tl_space *space,
		       uint64_t address)
{
	const struct tl_mapping *mapping = space ? tl_space_find(space, address) : NULL;
	if (!mapping)
		return tl_profile_place(profile, TL_MODULE_OF_UNMAPPED, address);
	struct tl_feed_module *meaning = meaning_of(profile->feed, mapping->module);
	if (meaning && meaning->module == TL_NONE)
		meaning->module = find_or_add_module(profile, mapping->module, meaning);
	if (!meaning || meaning->module == TL_NONE)
		return TL_NONE;
	return tl_profile_place(profile, meaning->module, tl_mapping_offset(mapping, address));
}
