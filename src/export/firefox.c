/* The Gecko format of the Firefox Profiler, in version 24, which its own perf importer makes. */
#include "export/calls.h"
#include "export/text.h"

/* The samples of one thread. Each track has tables of its own. */
struct track {
	const struct tl_export *export;
	const struct tl_calls *calls;
	const struct tally_profile_weight *weights;
	size_t weight_count;
	struct tl_pool nodes, sites;
	uint32_t *path; /* room for every node */
	bool *added;    /* by node: it is in `nodes` */
};

static void clear(struct track *track)
{
	for (size_t i = 0; i < track->nodes.count; i++)
		track->added[tl_key(&track->nodes, i)] = false;
	tl_pool_clear(&track->nodes);
	tl_pool_clear(&track->sites);
}

static int by_thread_and_time(const void *first, const void *second)
{
	const struct tally_profile_weight *a = first, *b = second;
	if (a->thread != b->thread)
		return TL_COMPARE(a->thread, b->thread);
	return TL_COMPARE(tl_pair(a->slot, a->stack), tl_pair(b->slot, b->stack));
}

/* Not with %f, whose point follows the locale. */
static void put_milliseconds(FILE *out, uint64_t ns)
{
	fprintf(out, "%" PRIu64 ".%06" PRIu64, ns / 1000000, ns % 1000000);
}

/* Numbers the node's ancestors first, as the format demands. */
static struct tally_error *add_node(struct track *track, uint32_t node, uint32_t *number)
{
	size_t depth = 0;
	do {
		track->path[depth++] = node;
		track->added[node] = true;
		node = tl_calls_parent(track->calls, node);
	} while (node != TL_NONE && !track->added[node]);
	while (depth--)
		TL_TRY(tl_number(&track->nodes, track->path[depth], number));
	return NULL;
}

static struct tally_error *put_samples(struct track *track)
{
	FILE *out = track->export->out;
	fputs(",\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"responsiveness\":2},\"data\":[",
	      out);
	for (size_t i = 0, written = 0; i < track->weight_count; i++) {
		const struct tally_profile_weight *weight = &track->weights[i];
		uint32_t stack = 0;
		TL_TRY(add_node(track, track->calls->node_of_stack[weight->stack], &stack));
		for (uint64_t left = weight->amount.samples; left; left--) {
			fprintf(out, "%s[%u,", tl_comma(written++), stack);
			put_milliseconds(out, weight->slot * track->export->info->slot_ns);
			fputs(",0]", out);
		}
	}
	fputs("]}", out);
	return NULL;
}

static struct tally_error *put_stacks(struct track *track)
{
	FILE *out = track->export->out;
	fputs(",\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[", out);
	for (size_t i = 0; i < track->nodes.count; i++) {
		uint32_t node = (uint32_t)tl_key(&track->nodes, i);
		uint32_t parent = tl_calls_parent(track->calls, node), frame;
		TL_TRY(tl_number(&track->sites, tl_second(&track->calls->nodes, node), &frame));
		if (parent == TL_NONE) {
			fprintf(out, "%s[null,%u]", tl_comma(i), frame);
		} else {
			TL_TRY(tl_number(&track->nodes, parent, &parent));
			fprintf(out, "%s[%u,%u]", tl_comma(i), parent, frame);
		}
	}
	fputs("]}", out);
	return NULL;
}

static const struct tally_profile_function *function_of(const struct track *track, size_t frame)
{
	struct tl_site site = tl_calls_site(track->calls, tl_key(&track->sites, frame));
	return tally_profile_function(track->export->profile, site.function);
}

/* Each frame has the string of the same number. The profiler parses "FUNCTION (in MODULE)". */
static void put_frames(const struct track *track)
{
	const struct tally_profile *profile = track->export->profile;
	FILE *out = track->export->out;
	fputs(",\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,\"innerWindowID\":2,"
	      "\"implementation\":3,\"optimizations\":4,\"line\":5,\"column\":6,\"category\":7,"
	      "\"subcategory\":8},\"data\":[",
	      out);
	for (size_t i = 0; i < track->sites.count; i++)
		fprintf(out, "%s[%zu,false,0,null,null,null,null,%d,0]", tl_comma(i), i,
			tally_profile_module(profile, function_of(track, i)->module)->kernel ? 2
											     : 1);
	fputs("]},\"stringTable\":[", out);
	for (size_t i = 0; i < track->sites.count; i++) {
		const struct tally_profile_function *function = function_of(track, i);
		fprintf(out, "%s\"", tl_comma(i));
		tl_put_text(out, function->name, TL_JSON);
		fputs(" (in ", out);
		tl_put_text(out, tally_profile_module(profile, function->module)->name, TL_JSON);
		fputs(")\"", out);
	}
	fputc(']', out);
}

static struct tally_error *put_track(struct track *track)
{
	const struct tl_export *export = track->export;
	const struct tally_profile_thread *thread =
		tally_profile_thread(export->profile, track->weights->thread);
	tl_put_json(export->out, "\n{\"name\":", thread->name);
	fprintf(export->out,
		",\"pid\":%d,\"tid\":%d,\"processType\":\"default\",\"registerTime\":0,"
		"\"unregisterTime\":null,\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,"
		"\"endTime\":2,\"phase\":3,\"category\":4,\"data\":5},\"data\":[]}",
		thread->pid, thread->tid);
	TL_TRY(put_samples(track));
	TL_TRY(put_stacks(track));
	put_frames(track);
	fputc('}', export->out);
	return NULL;
}

/* The profiler wants a grey category, for what has none. */
static void put_meta(const struct tl_export *export, const struct tally_profile_event *event)
{
	FILE *out = export->out;
	bool timed = event->nanoseconds && event->selected.period > event->selected.samples &&
		     event->selected.samples;
	tl_put_json(out, "{\"meta\":{\"product\":",
		    export->info->command ? export->info->command : "Tally");
	fputs(",\"interval\":", out);
	put_milliseconds(out, timed ? event->selected.period / event->selected.samples : 1000000);
	fputs(",\"version\":24,\"startTime\":0,\"shutdownTime\":null,\"processType\":0,"
	      "\"stackwalk\":1,\"debug\":0,\"gcpoison\":0,\"asyncstack\":0,\"presymbolicated\":"
	      "true,"
	      "\"markerSchema\":[],\"categories\":["
	      "{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},"
	      "{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
	      "{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]}]},"
	      "\"libs\":[],\"processes\":[],\"pausedRanges\":[]",
	      out);
}

struct tally_error *tl_export_firefox(struct tl_export *export)
{
	TL_AUTO_CALLS struct tl_calls calls = {0};
	TL_TRY(tl_calls_build(&calls, export, false));
	TL_AUTO_FREE uint32_t *path = calloc(calls.nodes.count + 1, sizeof(*path));
	TL_AUTO_FREE struct tally_profile_weight *weights =
		calloc(export->weight_count + 1, sizeof(*weights));
	TL_AUTO_FREE bool *added = calloc(calls.nodes.count + 1, sizeof(*added));
	if (!path || !weights || !added)
		return tl_no_memory();
	uint32_t event = tl_export_only_event(export);
	size_t count = 0;
	for (size_t i = 0; i < export->weight_count; i++)
		if (export->weights[i].event == event && export->weights[i].amount.samples)
			weights[count++] = export->weights[i];
	if (!count)
		return tl_error(TALLY_ERROR_INVALID,
				"%s has no samples, and the Firefox Profiler needs some",
				tally_profile_event(export->profile, event)->name);
	qsort(weights, count, sizeof(*weights), by_thread_and_time);

	put_meta(export, tally_profile_event(export->profile, event));
	fputs(",\"threads\":[", export->out);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && weights[end].thread == weights[first].thread)
			end++;
		TL_CLEANUP(clear)
		struct track track = {.export = export,
				      .calls = &calls,
				      .weights = weights + first,
				      .weight_count = end - first,
				      .path = path,
				      .added = added};
		fputs(tl_comma(first), export->out);
		TL_TRY(put_track(&track));
	}
	fputs("]}\n", export->out);
	return NULL;
}
