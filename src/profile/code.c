/* The machine code behind places, for those who list instructions. */
#include "profile/profile.h"

struct tally_error *tally_profile_code_at(struct tally_profile *profile, uint32_t place,
					  const struct tally_profile_code **code)
{
	uint32_t number;
	TL_TRY(tally_profile_function_at(profile, place, &number));
	const struct tally_profile_place *at = tally_profile_place(profile, place);
	struct tl_module *module = profile->modules[at->module].code;
	const struct tl_function *function = module ? tl_module_function(module, at->offset) : NULL;
	profile->code = (struct tally_profile_code){0};
	if (function)
		profile->code = (struct tally_profile_code){
			.start = function->start,
			.end = function->end,
			.bytes = tl_module_bytes(module, function->start,
						 function->end - function->start),
			.machine = tl_module_machine(module),
			.modified = tl_module_modified(module),
		};
	*code = &profile->code;
	return NULL;
}

struct tally_error *tally_profile_place_of(struct tally_profile *profile, uint32_t module,
					   uint64_t address, uint32_t *place)
{
	if (module >= profile->info.module_count)
		return tl_error(TALLY_ERROR_INVALID, "the profile has no module %u", module);
	struct tl_module *code = profile->modules[module].code;
	uint64_t offset;
	*place = TL_NONE;
	if (!code || !tl_module_offset(code, address, &offset))
		return NULL;
	*place = tl_profile_place(profile, module, offset);
	return *place == TL_NONE ? tl_no_memory() : NULL;
}
