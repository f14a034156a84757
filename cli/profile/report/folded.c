/* Folded stacks, as flame graph tools read them: "main;parse;malloc 12". */
#include "common/fail.h"
#include "common/text.h"
#include "profile/report/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The stack of the present row. */
struct path {
	FILE *stream;
	char *text;
	size_t size;
	long *ends; /* of each row's name in the text */
};

static void put_name(FILE *out, const char *name)
{
	for (;; name++) {
		size_t length = strcspn(name, ";");
		put_text_n(out, name, length);
		name += length;
		if (!*name)
			return;
		fputc(':', out);
	}
}

static void put_frame(FILE *out, const struct tally_profile_row *row)
{
	if (row->module && strcmp(row->name, "[unknown]") == 0) {
		bool bare = *row->module != '[';
		fputs(bare ? "[" : "", out);
		put_name(out, row->module);
		fputs(bare ? "]" : "", out);
	} else {
		put_name(out, row->name);
	}
	if (row->line)
		fprintf(out, ":%" PRIu32, row->line);
}

static void print_stacks(const struct tally_profile_table *tree, size_t event, bool by_period,
			 FILE *out)
{
	struct path path = {.ends = allocated(calloc(tree->row_count + 1, sizeof(*path.ends)))};
	path.stream = allocated(open_memstream(&path.text, &path.size));
	for (size_t i = 0; i < tree->row_count; i++) {
		const struct tally_profile_row *row = &tree->rows[i];
		fseek(path.stream, row->depth ? path.ends[row->depth - 1] : 0, SEEK_SET);
		fputs(row->depth ? ";" : "", path.stream);
		put_frame(path.stream, row);
		path.ends[row->depth] = ftell(path.stream);
		uint64_t count = by_period ? row->self[event].period : row->self[event].samples;
		if (!count)
			continue;
		flush_or_fail(path.stream, "memory");
		fwrite(path.text, 1, (size_t)path.ends[row->depth], out);
		fprintf(out, " %" PRIu64 "\n", count);
	}
	fclose(path.stream);
	free(path.text);
	free(path.ends);
}

static void tell_of_event(const struct tally_profile *profile, size_t lead)
{
	const struct tally_profile_event *shown = tally_profile_event(profile, lead), *other;
	bool alone = true;
	for (size_t i = 0; (other = tally_profile_event(profile, i)); i++)
		alone &= i == lead || !other->selected.period;
	char note[512];
	snprintf(note, sizeof(note), "these are the %s of %s alone; -e chooses another event",
		 shown->selected.samples ? "samples" : "counts", shown->name);
	if (!alone || (!shown->selected.samples && shown->selected.period))
		put_note(stderr, note);
}

void print_folded_report(struct tally_profile *profile, const struct report_request *request,
			 FILE *out)
{
	if (request->query.callers)
		fail_with_fix("--function keeps the stacks that pass through a function",
			      "folded stacks start at the outermost function, so --callers does "
			      "not apply");
	struct report_request whole = *request;
	whole.tree = true;
	struct tally_profile_table *tree = make_report_table(profile, &whole);
	size_t lead = tally_profile_lead_event(profile);
	if (tree->row_count) {
		print_stacks(tree, lead, !tally_profile_event(profile, lead)->selected.samples,
			     out);
		tell_of_event(profile, lead);
	}
	take_report_notes(profile, request, print_report_note, stderr);
	tally_profile_table_free(tree);
}
