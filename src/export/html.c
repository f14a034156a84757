/* The page, with the profile as JSON in its middle. page/model.js describes that JSON. */
#include "export/excerpt.h"
#include "export/text.h"

#include <string.h>

extern const char tl_page_start[], tl_page_end[];

enum {
	MOST_SLICES = 512
};

/* A hit is a weight in the page's terms. Its keys come first. */
enum column {
	EVENT,
	NODE,
	LINE,
	THREAD,
	SLICE,
	SAMPLES,
	WEIGHT,
	COLUMN_COUNT
};

struct hit {
	uint64_t at[COLUMN_COUNT];
};

struct page {
	const struct tl_export *export;
	struct tl_calls calls;
	struct tl_calls lines; /* only sites: those of the samples' own lines */
	struct tl_pool modules, threads;
	struct hit *hits;
	size_t hit_count;
	uint32_t slots_per_slice;
};

static void clear(struct page *page)
{
	tl_calls_clear(&page->calls);
	tl_calls_clear(&page->lines);
	tl_pool_clear(&page->modules);
	tl_pool_clear(&page->threads);
	free(page->hits);
}

static int by_keys(const void *first, const void *second)
{
	const struct hit *a = first, *b = second;
	for (enum column key = 0; key < SAMPLES; key++)
		if (a->at[key] != b->at[key])
			return TL_COMPARE(a->at[key], b->at[key]);
	return 0;
}

static struct tally_error *make_hit(struct page *page, const struct tally_profile_weight *weight,
				    struct hit *hit)
{
	const struct tally_profile_frame *frames;
	size_t count;
	uint32_t line = TL_NONE, thread;
	TL_TRY(tl_export_frames(page->export, tl_export_leaf(page->export, weight->stack), &frames,
				&count));
	if (frames->file && frames->line)
		TL_TRY(tl_calls_add_site(&page->lines, frames, &line));
	TL_TRY(tl_number(&page->threads, weight->thread, &thread));
	*hit = (struct hit){{
		[EVENT] = weight->event,
		[NODE] = page->calls.node_of_stack[weight->stack],
		[LINE] = line + 1,
		[THREAD] = thread,
		[SLICE] = weight->slot / page->slots_per_slice,
		[SAMPLES] = weight->amount.samples,
		[WEIGHT] = weight->amount.period,
	}};
	return NULL;
}

static struct tally_error *gather_hits(struct page *page)
{
	const struct tl_export *export = page->export;
	struct hit *hits = page->hits = calloc(export->weight_count + 1, sizeof(*hits));
	if (!hits)
		return tl_no_memory();
	for (size_t i = 0; i < export->weight_count; i++)
		TL_TRY(make_hit(page, &export->weights[i], &hits[i]));
	qsort(hits, export->weight_count, sizeof(*hits), by_keys);

	size_t count = 0;
	for (size_t i = 0; i < export->weight_count; i++) {
		if (!count || by_keys(&hits[count - 1], &hits[i]))
			hits[count++] = hits[i];
		else
			for (enum column sum = SAMPLES; sum < COLUMN_COUNT; sum++)
				hits[count - 1].at[sum] += hits[i].at[sum];
	}
	page->hit_count = count;
	return NULL;
}

static bool is_cut(const struct page *page, uint32_t node)
{
	while (tl_calls_parent(&page->calls, node) != TL_NONE)
		node = tl_calls_parent(&page->calls, node);
	uint32_t outermost = tl_calls_function(&page->calls, node);
	return strcmp(tally_profile_function(page->export->profile, outermost)->name, "[cut]") == 0;
}

static void put_event(const struct page *page, const struct tally_profile_event *event,
		      const struct hit *hits, size_t count)
{
	static const char *const names[] = {
		[NODE] = "node",   [LINE] = "line",       [THREAD] = "thread",
		[SLICE] = "slice", [SAMPLES] = "samples", [WEIGHT] = "weight",
	};
	FILE *out = page->export->out;
	uint64_t cut = 0, unresolved = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t node = (uint32_t)hits[i].at[NODE];
		if (is_cut(page, node))
			cut += hits[i].at[SAMPLES];
		if (tl_export_is_unknown(page->export, tl_calls_function(&page->calls, node)))
			unresolved += hits[i].at[SAMPLES];
	}
	tl_put_json(out, "\n{\"name\":", event->name);
	fprintf(out,
		",\"samples\":%" PRIu64 ",\"filtered\":%" PRIu64 ",\"cut\":%" PRIu64
		",\"unresolved\":%" PRIu64 ",\"hits\":{",
		event->selected.samples, event->all.samples - event->selected.samples, cut,
		unresolved);
	for (enum column column = NODE; column < COLUMN_COUNT; column++) {
		fprintf(out, "%s\n\"%s\":[", tl_comma(column - NODE), names[column]);
		for (size_t i = 0; i < count; i++)
			fprintf(out, "%s%" PRIu64, tl_comma(i), hits[i].at[column]);
		fputc(']', out);
	}
	fputs("}}", out);
}

static void put_events(const struct page *page)
{
	const struct tl_export *export = page->export;
	const struct tally_profile_event *event;
	fprintf(export->out, ",\"firstEvent\":%u,\"events\":[", tl_export_event(export));
	for (size_t i = 0, end = 0; (event = tally_profile_event(export->profile, i)); i++) {
		size_t first = end;
		while (end < page->hit_count && page->hits[end].at[EVENT] == i)
			end++;
		fputs(tl_comma(i), export->out);
		put_event(page, event, page->hits + first, end - first);
	}
	fputc(']', export->out);
}

static void put_nodes(const struct page *page)
{
	FILE *out = page->export->out;
	const struct tl_pool *nodes = &page->calls.nodes;
	fputs(",\n\"nodes\":{\"up\":[", out);
	for (uint32_t i = 0; i < nodes->count; i++)
		fprintf(out, "%s%u", tl_comma(i),
			tl_first(nodes, i) == TL_NONE ? 0 : i - tl_first(nodes, i));
	fputs("],\n\"fn\":[", out);
	for (size_t i = 0; i < nodes->count; i++)
		fprintf(out, "%s%u", tl_comma(i), tl_second(nodes, i));
	fputs("]}", out);
}

/* The page's functions are the sites of the call tree. */
static const struct tally_profile_function *function_of(const struct page *page, size_t site)
{
	return tally_profile_function(page->export->profile,
				      tl_calls_site(&page->calls, site).function);
}

static struct tally_error *put_functions(struct page *page)
{
	FILE *out = page->export->out;
	fputs(",\n\"functions\":{\"name\":[", out);
	for (size_t i = 0; i < page->calls.sites.count; i++)
		tl_put_json(out, tl_comma(i), function_of(page, i)->name);
	fputs("],\n\"inlined\":[", out);
	for (size_t i = 0; i < page->calls.sites.count; i++)
		fprintf(out, "%s%d", tl_comma(i), function_of(page, i)->inlined);
	fputs("],\n\"module\":[", out);
	for (size_t i = 0; i < page->calls.sites.count; i++) {
		uint32_t module;
		TL_TRY(tl_number(&page->modules, function_of(page, i)->module, &module));
		fprintf(out, "%s%u", tl_comma(i), module);
	}
	fputs("]},\n\"modules\":[", out);
	for (size_t i = 0; i < page->modules.count; i++) {
		const struct tally_profile_module *module =
			tally_profile_module(page->export->profile, tl_key(&page->modules, i));
		tl_put_json(out, i ? ",{\"name\":" : "{\"name\":", module->name);
		fprintf(out, ",\"kernel\":%s}", module->kernel ? "true" : "false");
	}
	fputc(']', out);
	return NULL;
}

static struct tally_error *put_lines(struct page *page)
{
	FILE *out = page->export->out;
	fputs(",\n\"lines\":[", out);
	for (size_t i = 0; i < page->lines.sites.count; i++) {
		struct tl_site site = tl_calls_site(&page->lines, i);
		struct tally_profile_frame whole = {.function = site.function};
		uint32_t function;
		TL_TRY(tl_calls_add_site(&page->calls, &whole, &function));
		fprintf(out, "%s{\"fn\":%u,\"file\":%u,\"number\":%u}", tl_comma(i), function,
			site.file, site.line);
	}
	fputc(']', out);
	return tl_put_excerpts(page->export, &page->lines);
}

static void put_threads(const struct page *page)
{
	FILE *out = page->export->out;
	fputs(",\n\"threads\":[", out);
	for (size_t i = 0; i < page->threads.count; i++) {
		const struct tally_profile_thread *thread =
			tally_profile_thread(page->export->profile, tl_key(&page->threads, i));
		tl_put_json(out, i ? ",{\"name\":" : "{\"name\":", thread->name);
		fprintf(out, ",\"pid\":%d,\"tid\":%d}", thread->pid, thread->tid);
	}
	fputc(']', out);
}

static struct tally_error *put_header(const struct page *page)
{
	FILE *out = page->export->out;
	const struct tally_profile_info *info = page->export->info;
	const char *const *notes;
	size_t count;
	TL_TRY(tally_profile_notes(page->export->profile, &notes, &count));
	tl_put_json(out, "{\"command\":", info->command ? info->command : "");
	tl_put_json(out, ",\"host\":", info->host ? info->host : "");
	tl_put_json(out, ",\"arch\":", info->arch ? info->arch : "");
	fprintf(out,
		",\"complete\":%s,\"lost\":%" PRIu64 ",\"throttles\":%" PRIu64
		",\"duration\":%" PRIu64 ",\"sliceTime\":%" PRIu64 ",\"slices\":%u,\"notes\":[",
		info->complete ? "true" : "false", info->lost, info->throttles, info->duration_ns,
		info->slot_ns * page->slots_per_slice,
		(TL_MAX(info->slot_count, 1) - 1) / page->slots_per_slice + 1);
	for (size_t i = 0; i < count; i++)
		tl_put_json(out, tl_comma(i), notes[i]);
	fputc(']', out);
	return NULL;
}

struct tally_error *tl_export_html(struct tl_export *export)
{
	TL_CLEANUP(clear) struct page page = {.export = export};
	page.slots_per_slice = export->info->slot_count / MOST_SLICES + 1;
	TL_TRY(tl_calls_build(&page.calls, export, false));
	TL_TRY(gather_hits(&page));

	fputs(tl_page_start, export->out);
	TL_TRY(put_header(&page));
	put_events(&page);
	put_threads(&page);
	put_nodes(&page);
	TL_TRY(put_functions(&page));
	TL_TRY(put_lines(&page));
	fprintf(export->out, "}%s", tl_page_end);
	return NULL;
}
