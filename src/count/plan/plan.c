#include "base/options.h"
#include "base/util.h"
#include "count/plan/parts.h"

void tl_planner_clear(struct tl_planner *planner)
{
	for (size_t i = 0; i < planner->sketch_count; i++)
		free(planner->sketches[i].members);
	for (size_t i = 0; i < planner->bank_count; i++)
		free(planner->banks[i]);
	free(planner->sketches);
	free(planner->banks);
	free(planner->places);
	free(planner->members);
}

static struct tally_error *make_groups(struct tl_planner *planner)
{
	struct tally_plan *plan = planner->plan;
	plan->groups = calloc(planner->sketch_count + 1, sizeof(*plan->groups));
	if (!plan->groups)
		return tl_no_memory();
	for (size_t i = 0; i < planner->sketch_count; i++)
		TL_TRY(tl_sketch_finish(&planner->sketches[i], &plan->groups[plan->group_count++]));
	return NULL;
}

static struct tally_error *fill(struct tally_plan *plan, const struct tally_plan_options *options)
{
	TL_CLEANUP(tl_planner_clear)
	struct tl_planner planner = {
		.plan = plan, .no_multiplexing = options->no_multiplexing, .alone = options->alone};
	TL_TRY(tl_plan_members(&planner));
	TL_TRY(tl_plan_braces(&planner));
	TL_TRY(tl_plan_loose(&planner));
	tl_sketches_sort(&planner);
	TL_TRY(tl_plan_turns(&planner));
	return make_groups(&planner);
}

struct tally_error *tally_plan_new(struct tally_events *events,
				   const struct tally_plan_options *options,
				   struct tally_plan **plan)
{
	*plan = NULL;
	struct tally_plan_options chosen;
	TL_TRY(TL_COPY_OPTIONS(&chosen, options));
	struct tally_plan *made = calloc(1, sizeof(*made));
	if (!made)
		return tl_no_memory();
	made->events = tl_events_keep(events);
	struct tally_error *error = fill(made, &chosen);
	if (error)
		tally_plan_free(made);
	else
		*plan = made;
	return error;
}

void tally_plan_free(struct tally_plan *plan)
{
	if (!plan)
		return;
	for (size_t i = 0; i < plan->group_count; i++) {
		free(plan->groups[i].events);
		free(plan->groups[i].counters);
		free(plan->groups[i].counter_of);
	}
	for (struct tl_added_leader *added; (added = plan->added_leaders);) {
		plan->added_leaders = added->next;
		free(added);
	}
	free(plan->groups);
	tl_notes_clear(&plan->notes);
	tally_events_free(plan->events);
	free(plan);
}

const struct tally_group *tally_plan_group(const struct tally_plan *plan, size_t index)
{
	return index < plan->group_count ? &plan->groups[index].public : NULL;
}

const char *tally_plan_note(const struct tally_plan *plan, size_t index)
{
	return tl_notes_get(&plan->notes, index);
}
