/* Folded stacks: "outer;inner COUNT" on each line. */
#include "export/calls.h"
#include "export/text.h"
#include "log/bytes.h"

/* The text of each site and a semicolon, escaped once for all the stacks that have it. */
struct labels {
	char *text;
	size_t size;
	size_t *starts; /* by site, and then the end of the last */
};

static void clear_labels(struct labels *labels)
{
	free(labels->text);
	free(labels->starts);
}

static struct tally_error *make_labels(const struct tl_export *export, const struct tl_calls *calls,
				       struct labels *labels)
{
	labels->starts = calloc(calls->sites.count + 1, sizeof(*labels->starts));
	FILE *out = labels->starts ? open_memstream(&labels->text, &labels->size) : NULL;
	if (!out)
		return tl_no_memory();
	bool failed = false;
	for (uint32_t site = 0; site < calls->sites.count; site++) {
		tl_put_text(out, TL_LABEL(export, tl_calls_site(calls, site).function), TL_FOLDED);
		failed |= fputc(';', out) == EOF || fflush(out);
		labels->starts[site + 1] = labels->size;
	}
	return fclose(out) || failed || !labels->text ? tl_no_memory() : NULL;
}

/* `path` has room for every node. */
static void put_stack(struct tl_buffer *line, const struct labels *labels,
		      const struct tl_calls *calls, uint32_t node, uint32_t *path)
{
	size_t depth = 0;
	for (; node != TL_NONE; node = tl_calls_parent(calls, node))
		path[depth++] = tl_second(&calls->nodes, node);
	while (depth--) {
		const size_t *start = &labels->starts[path[depth]];
		tl_put(line, labels->text + start[0], start[1] - start[0]);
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
	TL_CLEANUP(clear_labels) struct labels labels = {0};
	TL_TRY(make_labels(export, &calls, &labels));
	TL_CLEANUP(tl_buffer_free) struct tl_buffer line = {0};
	for (uint32_t node = 0; node < calls.nodes.count; node++) {
		if (!counts[node])
			continue;
		line.size = 0;
		put_stack(&line, &labels, &calls, node, path);
		if (line.failed)
			return tl_no_memory();
		fwrite(line.bytes, 1, line.size - 1, export->out);
		fprintf(export->out, " %" PRIu64 "\n", counts[node]);
	}
	return NULL;
}
