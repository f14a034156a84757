/* From readings to a metric's value, or to the reason why it has none. */
#include "base/util.h"
#include "metric/metrics.h"

#include <math.h>
#include <string.h>

/* A metric with its readings. */
struct inputs {
	const struct tl_metric *metric;
	const struct tally_events *events;
	const struct tally_reading *readings;
	size_t count;
};

static const struct tally_event *event_at(const struct inputs *inputs, size_t operand)
{
	return tally_events_get(inputs->events, inputs->metric->events[operand]);
}

static const struct tally_reading *reading_at(const struct inputs *inputs, size_t operand)
{
	return &inputs->readings[inputs->metric->events[operand]];
}

bool tl_is_clock(const struct tally_event *event)
{
	return strcmp(event->unit, "ns") == 0;
}

/*
 * Events that chose no mode must all have got the same ones: both, if they are set against an event
 * that chose. A clock runs in every mode, whatever it was opened with.
 */
static const char *check_modes(const struct inputs *inputs)
{
	unsigned in_all = TL_BOTH_MODES, in_some = 0;
	bool some_chose = false;
	for (size_t i = 0; i < inputs->count; i++) {
		const struct tally_event *event = event_at(inputs, i);
		unsigned modes = reading_at(inputs, i)->modes & TL_BOTH_MODES;
		if (!modes || tl_is_clock(event))
			continue;
		if (inputs->metric->definition->modes && modes != TL_BOTH_MODES)
			return "it needs both user and kernel mode counted";
		some_chose |= event->modes != 0;
		in_all &= event->modes ? TL_BOTH_MODES : modes;
		in_some |= event->modes ? 0 : modes;
	}
	if (in_all != TL_BOTH_MODES && (some_chose || in_all != in_some))
		return "its events were not counted in the modes that it needs";
	return NULL;
}

static bool uses_wall_time(const struct tl_formula *formula)
{
	for (size_t i = 0; i < formula->step_count; i++)
		if (formula->steps[i].op == TL_OP_SECONDS)
			return true;
	return false;
}

/* Unscaled counts can be set against each other only if they cover the same time. */
static const char *check_raw(const struct inputs *inputs)
{
	uint64_t least = UINT64_MAX, most = 0;
	for (size_t i = 0; i < inputs->count; i++) {
		least = TL_MIN(least, reading_at(inputs, i)->running_ns);
		most = TL_MAX(most, reading_at(inputs, i)->running_ns);
	}
	if (most - least > most / 10000 || uses_wall_time(&inputs->metric->formula))
		return "its events were counted briefly, and not over the same time";
	return NULL;
}

static const char *check(const struct inputs *inputs, enum tally_status status)
{
	if (status == TALLY_UNSUPPORTED)
		return "this machine lacks one of its events";
	if (status == TALLY_NOT_COUNTED)
		return "one of its events was never counted";
	const char *why = check_modes(inputs);
	return !why && status == TALLY_RAW ? check_raw(inputs) : why;
}

static struct tl_range range_of(const struct inputs *inputs, size_t operand, bool unscaled)
{
	const struct tally_event *event = event_at(inputs, operand);
	const struct tally_reading *reading = reading_at(inputs, operand);
	double scale = event->scale * (tl_is_clock(event) ? 1e-9 : 1);
	struct tl_range range =
		tl_range_exact((double)(unscaled ? reading->raw : reading->value) * scale);
	if (reading->status == TALLY_ESTIMATE) {
		range.low = reading->bounded ? (double)reading->low * scale : NAN;
		range.high = reading->bounded ? (double)reading->high * scale : NAN;
	}
	return range;
}

static const char *why_no_number(const struct inputs *inputs, double value)
{
	bool ran = !inputs->count;
	for (size_t i = 0; i < inputs->count; i++)
		ran |= reading_at(inputs, i)->enabled_ns || reading_at(inputs, i)->value;
	if (!ran)
		return "the target did not run where it counts";
	return isnan(value) ? "it divides by zero" : "it is too large";
}

struct tally_metric_result tally_metrics_evaluate(const struct tally_metrics *metrics,
						  size_t metric,
						  const struct tally_reading *readings,
						  uint64_t elapsed_ns)
{
	struct tally_metric_result result = {.value = NAN, .low = NAN, .high = NAN};
	if (metric >= metrics->count) {
		result.status = TALLY_UNSUPPORTED;
		result.why = "there is no such metric";
		return result;
	}
	const struct tl_formula *formula = &metrics->list[metric]->formula;
	struct inputs inputs = {metrics->list[metric], metrics->library.events, readings,
				formula->operand_count};
	for (size_t i = 0; i < inputs.count; i++)
		result.status = TL_MAX(result.status, reading_at(&inputs, i)->status);
	result.why = check(&inputs, result.status);
	if (result.why)
		return result;

	struct tl_range operands[TL_MAX_OPERANDS] = {0};
	for (size_t i = 0; i < inputs.count; i++)
		operands[i] = range_of(&inputs, i, result.status == TALLY_RAW);
	struct tl_range range = tl_formula_run(formula, operands, (double)elapsed_ns * 1e-9);
	if (!isfinite(range.value)) {
		result.why = why_no_number(&inputs, range.value);
		return result;
	}
	result.value = range.value + 0.0; /* never -0 */
	if (result.status == TALLY_ESTIMATE && isfinite(range.low) && isfinite(range.high)) {
		result.low = range.low;
		result.high = range.high;
	}
	return result;
}
