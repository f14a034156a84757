/* What the formats share. */
#ifndef TL_EXPORT_EXPORT_H
#define TL_EXPORT_EXPORT_H

#include "profile/profile.h"

#include <inttypes.h>
#include <tally/export.h>

struct tl_export {
	struct tally_profile *profile;
	const struct tally_profile_info *info;
	struct tally_export_options options;
	FILE *out;
	const struct tally_profile_weight *weights;
	size_t weight_count;
	bool *used; /* by stack: it has a weight, or is the caller of one that is used */
};

struct tally_error *tl_export_folded(struct tl_export *export);
struct tally_error *tl_export_html(struct tl_export *export);
struct tally_error *tl_export_pprof(struct tl_export *export);
struct tally_error *tl_export_firefox(struct tl_export *export);
struct tally_error *tl_export_callgrind(struct tl_export *export);
struct tally_error *tl_export_gprof(struct tl_export *export);
struct tally_error *tl_export_gprof_wide(struct tl_export *export);

TL_PRINTF(2) void tl_export_note(const struct tl_export *export, const char *format, ...);

/* The one that the options choose, or else the lead event. */
uint32_t tl_export_event(const struct tl_export *export);
/* The same, for a format that holds no other. It notes those that are left out. */
uint32_t tl_export_only_event(const struct tl_export *export);

/* The user-mode file with the most samples of the event, or TL_NONE. */
struct tally_error *tl_export_busiest_module(const struct tl_export *export, uint32_t event,
					     uint32_t *module);

/* Where a stack's samples were. */
static inline uint32_t tl_export_leaf(const struct tl_export *export, uint32_t stack)
{
	return tally_profile_stack(export->profile, stack)->place;
}

/* As tally_profile_frames_at(), but only the last unless the options ask for inlined ones. */
struct tally_error *tl_export_frames(const struct tl_export *export, uint32_t place,
				     const struct tally_profile_frame **frames, size_t *count);

bool tl_export_is_unknown(const struct tl_export *export, uint32_t function);

/*
 * A function's name, for tools that tell functions apart by name alone: code without a symbol is
 * "[MODULE]". It lasts until the end of the enclosing block.
 */
enum {
	TL_LABEL_SIZE = 300
};
#define TL_LABEL(export, function) tl_export_label((export), (function), (char[TL_LABEL_SIZE]){0})
const char *tl_export_label(const struct tl_export *export, uint32_t function,
			    char label[TL_LABEL_SIZE]);

#endif
