#include "common/json.h"

#include "profile/annotate/listing.h"

static void put_amount(struct json *json, const struct listing *listing,
		       struct tally_profile_amount amount)
{
	json_put_count(json, "samples", amount.samples);
	json_put_count(json, "period", amount.period);
	json_put_real(json, "share", listing_share(listing, amount));
}

static void put_line(struct json *json, const struct listing *listing,
		     const struct source_line *line)
{
	json_open_object(json, NULL);
	json_put_text(json, "file", line->file);
	json_put_count(json, "line", line->line);
	json_put_text(json, "text", source_text(listing, line->file, line->line));
	put_amount(json, listing, line->amount);
	json_close_object(json);
}

static void put_instruction(struct json *json, const struct listing *listing,
			    const struct instruction *at)
{
	const struct tally_profile_function *function =
		tally_profile_function(listing->profile, at->source.function);
	json_open_object(json, NULL);
	json_put_hex(json, "address", at->address);
	json_put_text(json, "text", at->text);
	json_put_text(json, "target", at->target);
	json_put_text(json, "file", at->source.file);
	if (at->source.file)
		json_put_count(json, "line", at->source.line);
	else
		json_put_null(json, "line");
	json_put_text(json, "inlined", function->inlined ? function->name : NULL);
	put_amount(json, listing, at->amount);
	json_close_object(json);
}

void print_listing_json(const struct listing *listing, FILE *out)
{
	const struct tally_profile *profile = listing->profile;
	const struct tally_profile_event *event = tally_profile_event(profile, listing->event);
	struct json json = json_begin(out);
	json_put_text(&json, "function", tally_profile_function(profile, listing->function)->name);
	json_put_text(&json, "symbol", tally_profile_function(profile, listing->function)->symbol);
	json_put_text(&json, "module", tally_profile_module(profile, listing->module)->name);
	json_put_text(&json, "path", tally_profile_module(profile, listing->module)->path);
	json_put_text(&json, "event", event->name);
	json_put_bool(&json, "precise", !event->skids);
	json_put_count(&json, "samples", listing->amount.samples);
	json_put_count(&json, "period", listing->amount.period);
	json_open_array(&json, "lines");
	for (size_t i = 0; i < listing->line_count; i++)
		put_line(&json, listing, &listing->lines[i]);
	json_close_array(&json);
	json_open_array(&json, "instructions");
	for (size_t i = 0; i < listing->instruction_count; i++)
		put_instruction(&json, listing, &listing->instructions[i]);
	json_close_array(&json);
	json_open_array(&json, "notes");
	for (size_t i = 0; i < listing->note_count; i++)
		json_put_text(&json, NULL, listing->notes[i]);
	json_close_array(&json);
	json_end(&json);
}
