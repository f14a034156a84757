/* Folded stacks: "outer;inner COUNT" on each line. */
#include "export/calls.h"
#include "export/text.h"

/* `path` has room for every node. */
static void put_stack(const struct tl_export *export, const struct tl_calls *calls, uint32_t node,
		      uint32_t *path)
{
	size_t depth = 0;
	for (; node != TL_NONE; node = tl_calls_parent(calls, node))
		path[depth++] = tl_calls_function(calls, node);
	while (depth--) {
		tl_put_text(export->out, TL_LABEL(export, path[depth]), TL_FOLDED);
		fputc(depth ? ';' : ' ', export->out);
	}
}

struct tally_error *tl_export_folded(struct tl_export *export)
{
	TL_AUTO_CALLS struct tl_calls calls = {0};
	TL_TRY(tl_calls_build(&calls, export, false));
	TL_AUTO_FREE uint64_t *counts = calloc(calls.nodes.count + 1, sizeof(*counts));
	TL_AUTO_FREE uint32_t *path = calloc(calls.nodes.count + 1, sizeof(*path));
	if (!counts || !path)
		return tl_no_memory();

	uint32_t event = tl_export_only_event(export);
	const struct tally_profile_event *about = tally_profile_event(export->profile, event);
	bool only_read = !about->selected.samples && about->selected.period;
	if (only_read)
		tl_export_note(export,
			       "%s was read with another event's samples, so these are its counts",
			       about->name);
	for (size_t i = 0; i < export->weight_count; i++) {
		const struct tally_profile_weight *weight = &export->weights[i];
		if (weight->event == event)
			counts[calls.node_of_stack[weight->stack]] +=
				only_read ? weight->amount.period : weight->amount.samples;
	}
	for (uint32_t node = 0; node < calls.nodes.count; node++) {
		if (!counts[node])
			continue;
		put_stack(export, &calls, node, path);
		fprintf(export->out, "%" PRIu64 "\n", counts[node]);
	}
	return NULL;
}
