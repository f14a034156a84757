#include "profile/record/sampling.h"

#include "common/fail.h"

#include <tally/recorder.h>

/* Only a trial tells: a virtual machine may show a PMU that cannot interrupt. */
static bool can_sample_cycles(struct tally_catalog *catalog)
{
	struct tally_events *events;
	struct tally_sampler *sampler = NULL;
	struct tally_sampler_options options = {.size = sizeof(options), .ring_bytes = 1};
	check(tally_events_new(catalog, &events));
	struct tally_error *error = tally_events_add(events, "cycles", NULL);
	if (!error)
		error = tally_sampler_new(events, &options, &sampler);
	if (!error)
		error = tally_meter_attach(tally_sampler_meter(sampler), NULL);
	bool absent = error && (error->code == TALLY_ERROR_UNSUPPORTED ||
				error->code == TALLY_ERROR_UNKNOWN);
	tally_error_free(error);
	tally_sampler_free(sampler);
	tally_events_free(events);
	return !absent;
}

struct tally_events *record_events(const struct record_request *request, const char **note)
{
	struct tally_catalog *catalog = open_catalog(&request->catalog, NULL);
	struct tally_events *events;
	check(tally_events_new(catalog, &events));
	struct tally_event_options how = {.size = sizeof(how),
					  .flags = request->in_process ? TALLY_EVENT_USER : 0};
	for (size_t i = 0; i < request->spec_count; i++)
		check(tally_events_add(events, request->specs[i], &how));
	*note = NULL;
	if (!request->spec_count) {
		if (!can_sample_cycles(catalog))
			*note = "this machine has no PMU that can sample cycles, so the samples "
				"are "
				"of cpu-clock, a timer";
		check(tally_events_add(events, *note ? "cpu-clock" : "cycles", &how));
	}
	tally_catalog_free(catalog);
	return events;
}

static bool has_tracepoint(const struct tally_events *events)
{
	for (size_t i = 0; i < tally_events_count(events); i++) {
		const struct tally_encoding *encoding = tally_events_encoding(events, i, 0);
		if (encoding && encoding->type == PERF_TYPE_TRACEPOINT)
			return true;
	}
	return false;
}

struct tally_sampler_options record_sampler_options(const struct record_request *request,
						    const struct tally_events *events)
{
	static const unsigned chains[] = {
		[CALL_GRAPH_DWARF] = TALLY_WITH_KERNEL_CHAIN | TALLY_WITH_USER_STACK,
		[CALL_GRAPH_FP] = TALLY_WITH_KERNEL_CHAIN | TALLY_WITH_USER_CHAIN,
		[CALL_GRAPH_NONE] = 0,
	};
	return (struct tally_sampler_options){
		.size = sizeof(struct tally_sampler_options),
		.period = request->period,
		.frequency = request->frequency,
		.fields = chains[request->call_graph] | (request->data ? TALLY_WITH_DATA : 0) |
			  (request->branches ? TALLY_WITH_BRANCHES : 0) |
			  (has_tracepoint(events) ? TALLY_WITH_RAW : 0),
		.tracking = TALLY_RECORDER_TRACKING | (request->data ? TALLY_TRACK_DATA : 0) |
			    (request->switches ? TALLY_TRACK_SWITCHES : 0),
		.stack_bytes = request->stack_bytes,
		.ring_bytes = request->ring_bytes,
		.batched = true,
		.most_precise = request->data,
	};
}

struct tally_sampler *record_sampler(const struct record_request *request,
				     struct tally_events *events)
{
	struct tally_sampler_options options = record_sampler_options(request, events);
	if (request->in_process) /* it only tracks, and the threads need the locked memory */
		options.ring_bytes = 128 << 10;
	struct tally_sampler *sampler;
	check(tally_sampler_new(events, &options, &sampler));
	return sampler;
}
