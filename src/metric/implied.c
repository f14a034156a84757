/* The usual ratios of events that are counted anyway. This runs at each start of `tally stat`. */
#include "base/name.h"
#include "base/util.h"
#include "event/generic.h"
#include "event/spec.h"
#include "metric/compile.h"
#include "metric/metrics.h"

#include <stdio.h>
#include <string.h>

struct candidate {
	const struct tl_event *event;
	char *name; /* of what it counts; NULL if it takes no part in ratios */
	bool explained;
};

struct candidates {
	struct candidate *list;
	size_t count;
	size_t *partners; /* the few that some ratio can take as another operand */
	size_t partner_count;
};

static void clear_candidates(struct candidates *candidates)
{
	for (size_t i = 0; i < candidates->count; i++)
		free(candidates->list[i].name);
	free(candidates->list);
	free(candidates->partners);
}

/* One name for all the names of an event. */
static const char *canonical(const char *name)
{
	if (tl_name_compare(name, "cpu-clock") == 0)
		return "task-clock";
	if (tl_name_compare(name, "inst_retired") == 0)
		return "instructions";
	const struct tl_generic *generic = tl_generic_find(name);
	return generic ? generic->name : name;
}

/* "cycles:u" and "cpu_core/cycles/" count cycles. With attributes, an event is something else. */
static struct tally_error *identify(struct candidate *candidate)
{
	TL_AUTO_FREE struct tl_spec *specs = NULL;
	size_t count;
	struct tally_error *error = tl_specs_parse(candidate->event->public.spec, &specs, &count);
	bool is_plain = !error && count == 1 && !specs->attributes.at;
	tally_error_free(error);
	struct tl_span name = tl_span_of("");
	if (is_plain && specs->form == TL_FORM_NAME)
		name = specs->name;
	else if (is_plain && specs->terms.at && candidate->event->encodings->kind == TL_PMU_CORE)
		name = specs->terms;
	candidate->name = strdup(canonical(TL_STRING(name)));
	return candidate->name ? NULL : tl_no_memory();
}

static struct tally_error *find_candidates(const struct tally_metrics *metrics,
					   struct candidates *candidates)
{
	size_t count = tally_events_count(metrics->library.events);
	candidates->list = calloc(count + 1, sizeof(*candidates->list));
	if (!candidates->list)
		return tl_no_memory();
	candidates->count = count;
	for (size_t i = 0; i < metrics->count; i++)
		if (metrics->list[i]->public.beside != TALLY_NONE)
			candidates->list[metrics->list[i]->public.beside].explained = true;
	for (size_t i = 0; i < count; i++) {
		struct candidate *candidate = &candidates->list[i];
		const struct tl_event *event = tl_events_get(metrics->library.events, i);
		candidate->event = event;
		if (event->flags & TALLY_EVENT_OPERANDS || !event->public.encoding_count)
			continue;
		TL_TRY(identify(candidate));
		if (!*candidate->name)
			continue;
		if (!TL_PUSH(candidates->partners, candidates->partner_count))
			return tl_no_memory();
		candidates->partners[candidates->partner_count - 1] = i;
	}
	return NULL;
}

/* How well an event suits as another's operand: 0 not at all, and best from the same group. */
static unsigned suitability(const struct tl_event *event, const struct tl_event *partner)
{
	const struct tally_event *a = &event->public, *b = &partner->public;
	if ((a->modes != b->modes && !tl_seconds_per_count(b)) || (b->set && b->set != a->set) ||
	    !tl_count_alike(event, partner))
		return 0;
	return a->leader == b->leader ? 3 : a->set == b->set ? 2 : 1;
}

static size_t find_partner(const struct candidates *candidates, size_t event, const char *operand)
{
	const struct candidate *own = &candidates->list[event];
	const char *name = canonical(operand);
	if (strcmp(name, "this") == 0 || tl_name_compare(name, own->name) == 0)
		return event;
	size_t best = TALLY_NONE;
	unsigned best_suitability = 0;
	for (size_t i = 0; i < candidates->partner_count; i++) {
		const struct candidate *partner = &candidates->list[candidates->partners[i]];
		if (tl_name_compare(partner->name, name) != 0)
			continue;
		unsigned suits = suitability(own->event, partner->event);
		if (suits > best_suitability) {
			best = candidates->partners[i];
			best_suitability = suits;
		}
	}
	return best;
}

/* A helper is named after what it explains: the `_rate` of page-faults is "page-faults_rate". */
static struct tally_error *name_ratio(struct tl_metric *metric, const struct tl_event *event)
{
	const struct tl_definition *definition = metric->definition;
	if (!tl_definition_is_helper(definition))
		return NULL;
	if (asprintf(&metric->own_name, "%s%s", event->public.name, definition->name) < 0) {
		metric->own_name = NULL;
		return tl_no_memory();
	}
	metric->public.name = metric->own_name;
	return NULL;
}

static struct tally_error *try_ratio(struct tally_metrics *metrics, struct candidates *candidates,
				     size_t event, struct tl_binding *ratio)
{
	TL_TRY(tl_compile(&metrics->library, NULL, ratio->definition, &ratio->formula));
	size_t events[TL_MAX_OPERANDS], count = ratio->formula.operand_count;
	for (size_t i = 0; i < count; i++) {
		events[i] = find_partner(candidates, event, ratio->formula.operands[i]);
		if (events[i] == TALLY_NONE)
			return NULL;
	}
	struct tl_metric *metric;
	TL_TRY(tl_metrics_append(metrics, ratio, &metric));
	memcpy(metric->events, events, count * sizeof(*events));
	metric->public.beside = event;
	candidates->list[event].explained = true;
	return name_ratio(metric, candidates->list[event].event);
}

static bool explains(const struct tl_definition *ratio, const struct candidate *candidate)
{
	if (!ratio->beside || !candidate->name || candidate->explained)
		return false;
	if (strcmp(ratio->beside, "*") == 0)
		return !*candidate->event->public.unit;
	unsigned modes = candidate->event->public.modes;
	if (ratio->modes && modes && (modes & TL_BOTH_MODES) != TL_BOTH_MODES)
		return false;
	return tl_name_compare(canonical(ratio->beside), candidate->name) == 0;
}

struct tally_error *tally_metrics_add_implied(struct tally_metrics *metrics)
{
	TL_CLEANUP(clear_candidates) struct candidates candidates = {0};
	const struct tl_source *ratios;
	TL_TRY(find_candidates(metrics, &candidates));
	TL_TRY(tl_library_ratios(&metrics->library, &ratios));
	for (size_t event = 0; event < candidates.count; event++)
		for (size_t i = 0; i < ratios->count; i++) {
			struct tl_binding ratio = {.definition = &ratios->definitions[i]};
			if (!explains(ratio.definition, &candidates.list[event]))
				continue;
			struct tally_error *error = try_ratio(metrics, &candidates, event, &ratio);
			tl_formula_clear(&ratio.formula);
			TL_TRY(error);
		}
	return NULL;
}
