#include "export/calls.h"

struct tally_error *tl_calls_add_site(struct tl_calls *calls,
				      const struct tally_profile_frame *frame, uint32_t *site)
{
	uint32_t file, line = TL_NONE;
	if (frame->file) {
		TL_TRY(tl_number(&calls->files, (uintptr_t)frame->file, &file));
		TL_TRY(tl_number(&calls->lines, tl_pair(file, frame->line), &line));
	}
	return tl_number(&calls->sites, tl_pair(frame->function, line), site);
}

struct tl_site tl_calls_site(const struct tl_calls *calls, size_t site)
{
	uint32_t function = tl_first(&calls->sites, site), line = tl_second(&calls->sites, site);
	if (line == TL_NONE)
		return (struct tl_site){function, TL_NONE, 0};
	return (struct tl_site){function, tl_first(&calls->lines, line),
				tl_second(&calls->lines, line)};
}

/* Moves `node` down through the frames of a place. */
static struct tally_error *descend(struct tl_calls *calls, const struct tl_export *export,
				   bool by_line, uint32_t place, uint32_t *node)
{
	struct tally_profile_frame frame = {0};
	const struct tally_profile_frame *frames = &frame;
	size_t count = 1;
	if (by_line)
		TL_TRY(tl_export_frames(export, place, &frames, &count));
	else if (export->options.inlined)
		TL_TRY(tally_profile_inlining_at(export->profile, place, &frames, &count));
	else
		TL_TRY(tally_profile_function_at(export->profile, place, &frame.function));
	while (count--) {
		uint32_t site;
		frame = frames[count];
		if (!by_line)
			frame.file = NULL;
		TL_TRY(tl_calls_add_site(calls, &frame, &site));
		TL_TRY(tl_number(&calls->nodes, tl_pair(*node, site), node));
	}
	return NULL;
}

struct tally_error *tl_calls_build(struct tl_calls *calls, const struct tl_export *export,
				   bool by_line)
{
	calls->node_of_stack = calloc(export->info->stack_count + 1, sizeof(uint32_t));
	if (!calls->node_of_stack)
		return tl_no_memory();
	for (size_t i = 0; i < export->info->stack_count; i++) {
		if (!export->used[i])
			continue;
		struct tally_profile_stack stack = *tally_profile_stack(export->profile, i);
		uint32_t *node = &calls->node_of_stack[i];
		*node = stack.caller == TL_NONE ? TL_NONE : calls->node_of_stack[stack.caller];
		TL_TRY(descend(calls, export, by_line, stack.place, node));
	}
	return NULL;
}

void tl_calls_clear(struct tl_calls *calls)
{
	tl_pool_clear(&calls->files);
	tl_pool_clear(&calls->lines);
	tl_pool_clear(&calls->sites);
	tl_pool_clear(&calls->nodes);
	free(TL_TAKE(calls->node_of_stack));
}
