#include "export/excerpt.h"

#include "export/text.h"
#include "symbol/image.h"

#include <string.h>

enum {
	CONTEXT_LINES = 3,
	LONGEST_LINE = 240,
	LARGEST_FILE = 32 << 20
};

static int by_file_and_line(const void *first, const void *second)
{
	const struct tl_site *a = first, *b = second;
	return TL_COMPARE(tl_pair(a->file, a->line), tl_pair(b->file, b->line));
}

static void put_source_line(FILE *out, char *line)
{
	size_t length = strcspn(line, "\r");
	if (length > LONGEST_LINE)
		for (length = LONGEST_LINE; length && (line[length] & 0xc0) == 0x80;)
			length--;
	line[length] = '\0';
	tl_put_json(out, ":", line);
}

/* The sites are in the order of their lines. */
static void put_lines(FILE *out, char *text, const struct tl_site *site, const struct tl_site *end)
{
	size_t written = 0;
	for (uint64_t number = 1; text && *text; number++) {
		char *line = strsep(&text, "\n");
		while (site < end && (uint64_t)site->line + CONTEXT_LINES < number)
			site++;
		if (site == end)
			return;
		if (number + CONTEXT_LINES < site->line)
			continue;
		fprintf(out, "%s\"%" PRIu64 "\"", tl_comma(written++), number);
		put_source_line(out, line);
	}
}

static bool is_newer_than_code(const struct tl_export *export, const struct stat *source,
			       const struct tl_site *site)
{
	uint32_t module = tally_profile_function(export->profile, site->function)->module;
	int64_t built = tl_module_modified(export->profile->modules[module].code);
	return built && source->st_mtime > built;
}

static void put_file(const struct tl_export *export, const char *path, const struct tl_site *site,
		     const struct tl_site *end)
{
	TL_AUTO_FREE char *text = NULL;
	struct stat status;
	size_t size;
	const char *problem = "";
	if (export->options.no_source)
		problem = "This page was made without source text.";
	else if (tl_read_regular(path, LARGEST_FILE, &status, &text, &size))
		problem = "This file could not be read when the page was made.";
	else if (is_newer_than_code(export, &status, site))
		problem = "This file is newer than the program, so its lines may have moved.";
	tl_put_json(export->out, "\n{\"path\":", path);
	tl_put_json(export->out, ",\"problem\":", problem);
	fputs(",\"text\":{", export->out);
	put_lines(export->out, text, site, end);
	fputs("}}", export->out);
}

struct tally_error *tl_put_excerpts(const struct tl_export *export, const struct tl_calls *lines)
{
	size_t count = lines->sites.count;
	TL_AUTO_FREE struct tl_site *sites = calloc(count + 1, sizeof(*sites));
	if (!sites)
		return tl_no_memory();
	for (size_t i = 0; i < count; i++)
		sites[i] = tl_calls_site(lines, i);
	qsort(sites, count, sizeof(*sites), by_file_and_line);

	fputs(",\"files\":[", export->out);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sites[end].file == sites[first].file)
			end++;
		fputs(tl_comma(first), export->out);
		put_file(export, tl_calls_path(lines, sites[first].file), sites + first,
			 sites + end);
	}
	fputc(']', export->out);
	return NULL;
}
