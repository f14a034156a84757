#include "common/json.h"

#include "common/fail.h"
#include "profile/report/report.h"

/* The list that holds the rows, by key. */
static const char *const list_names[] = {
	[TALLY_BY_FUNCTION] = "functions",   [TALLY_BY_MODULE] = "modules",
	[TALLY_BY_LINE] = "lines",           [TALLY_BY_THREAD] = "threads",
	[TALLY_BY_PROCESS] = "processes",    [TALLY_BY_CPU] = "cpus",
	[TALLY_BY_CORE_TYPE] = "core_types",
};

static void put_id(struct json *json, const char *key, int32_t id)
{
	if (id < 0)
		json_put_null(json, key);
	else
		json_put_count(json, key, (uint64_t)id);
}

static void put_subject(struct json *json, const struct tally_profile *profile,
			enum tally_profile_key by, const struct tally_profile_row *row)
{
	json_put_text(json, "name", row->name);
	if (row->module) {
		json_put_text(json, "signature",
			      tally_profile_function(profile, row->id)->signature);
		json_put_text(json, "module", row->module);
		json_put_bool(json, "inlined", row->inlined);
	}
	if (by == TALLY_BY_MODULE)
		json_put_text(json, "path", tally_profile_module(profile, row->id)->path);
	if (by == TALLY_BY_LINE) {
		json_put_text(json, "file", row->file);
		put_id(json, "line", row->line ? (int32_t)row->line : -1);
	}
	if (by == TALLY_BY_THREAD || by == TALLY_BY_PROCESS)
		put_id(json, "pid", tally_profile_thread(profile, row->id)->pid);
	if (by == TALLY_BY_THREAD)
		put_id(json, "tid", tally_profile_thread(profile, row->id)->tid);
	if (by == TALLY_BY_CPU)
		put_id(json, "cpu", (int32_t)row->id);
}

static void put_total(struct json *json, const char *key, uint64_t total, bool known)
{
	if (known)
		json_put_count(json, key, total);
	else
		json_put_null(json, key);
}

static void put_amounts(struct json *json, const struct tally_profile_row *row, size_t event_count,
			bool with_totals)
{
	uint64_t self = 0, total = 0;
	for (size_t i = 0; i < event_count; i++) {
		self += row->self[i].samples;
		total += row->total[i].samples;
	}
	json_put_count(json, "self", self);
	put_total(json, "total", total, with_totals);
	json_open_array(json, "events");
	for (size_t i = 0; i < event_count; i++) {
		json_open_object(json, NULL);
		json_put_count(json, "self", row->self[i].samples);
		put_total(json, "total", row->total[i].samples, with_totals);
		json_put_count(json, "self_period", row->self[i].period);
		put_total(json, "total_period", row->total[i].period, with_totals);
		json_close_object(json);
	}
	json_close_array(json);
}

static void put_rows(struct json *json, struct tally_profile *profile,
		     const struct report_request *request)
{
	const struct tally_profile_query *query = &request->query;
	struct tally_profile_table *table = make_report_table(profile, request);
	json_open_array(json, request->tree ? "tree" : list_names[query->by]);
	for (size_t i = 0; i < table->row_count && (request->tree || i < request->top); i++) {
		const struct tally_profile_row *row = &table->rows[i];
		json_open_object(json, NULL);
		put_subject(json, profile, query->by, row);
		if (request->tree) {
			json_put_count(json, "depth", row->depth);
			put_id(json, "parent", (int32_t)row->parent);
		}
		put_amounts(json, row, table->event_count, !query->self_only);
		json_close_object(json);
	}
	json_close_array(json);
	tally_profile_table_free(table);
}

static void put_head(struct json *json, struct tally_profile *profile)
{
	const struct tally_profile_info *info = tally_profile_info(profile);
	json_put_count(json, "samples", selected_samples(profile));
	json_put_count(json, "lost", info->lost);
	json_put_bool(json, "complete", info->complete);
	json_put_count(json, "throttles", info->throttles);
	json_put_count(json, "cut", info->cut);
	json_put_count(json, "duration_ns", info->duration_ns);
	json_open_array(json, "events");
	const struct tally_profile_event *event;
	for (size_t i = 0; (event = tally_profile_event(profile, i)); i++) {
		json_open_object(json, NULL);
		json_put_text(json, "event", event->name);
		json_put_count(json, "samples", event->selected.samples);
		json_put_count(json, "period", event->selected.period);
		json_close_object(json);
	}
	json_close_array(json);
}

static void put_json_note(const char *note, void *json)
{
	json_put_text(json, NULL, note);
}

void print_json_report(struct tally_profile *profile, const struct report_request *request,
		       FILE *out)
{
	struct json json = json_begin(out);
	put_head(&json, profile);
	if (request->tree || request->query.by != TALLY_BY_FUNCTION) {
		struct report_request functions = *request;
		functions.tree = functions.query.inlined = false;
		functions.query.by = TALLY_BY_FUNCTION;
		put_rows(&json, profile, &functions);
	}
	put_rows(&json, profile, request);
	json_open_array(&json, "notes");
	take_report_notes(profile, request, put_json_note, &json);
	json_close_array(&json);
	json_end(&json);
}
