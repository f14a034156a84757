/* libpmc and pmcstat on counters, against loops of known length. */
#include "support/columns.h"
#include "support/pmc.h"

#include <inttypes.h>

#define LOOP UINT64_C(400000000)
#define EVENT "instructions,usr"
#define THREE "'{" EVENT "," EVENT "," EVENT "}'"
#define assert_near(value, truth, percent)                            \
	assert_in_range((value), (truth) - (truth) / 100 * (percent), \
			(truth) + (truth) / 100 * (percent))

/* The guest has six counters that can count instructions. */
static void need_six_counters(void)
{
	need_guest();
	assert_int_equal(pmc_npmc(0), 7);
}

static uint64_t number_after(const char *text, const char *words)
{
	const char *found = strstr(text, words);
	if (!found)
		FAIL("no \"%s\" in: %s", words, text);
	return strtoull(found + strlen(words), NULL, 10);
}

TEST(the_examples_count_and_sample_their_loops)
{
	need_event("instructions");
	const char *counts = shell("example-pmc-loop").out;
	const char *samples = shell("example-pmc-samples").out;
	print_message("%s%s", counts, samples);
	assert_in_range(number_after(counts, "alone: "), 20000000, 20005000);
	assert_in_range(number_after(counts, "group: "), 20000000, 20005000);
	uint64_t expected = number_after(samples, " of ") / 1000000;
	assert_true(expected >= 10);
	assert_in_range(number_after(samples, ""), expected - 2, expected + 2);
}

TEST(a_full_pmu_is_enospc_without_the_mux_flag)
{
	need_six_counters();
	struct group first = committed(EVENT, 2, 0);
	committed(EVENT, 3, 0);
	assert_pmc(pmc_start(first.pmcs[0]));
	struct group third = group_of(EVENT, 3, 0);
	assert_refused(pmc_group_commit(third.id), ENOSPC, "PMC_F_GROUP_MUX");
	committed(EVENT, 3, PMC_F_GROUP_MUX);
	counter_of("page-faults", 0);
	assert_refused(pmc_group_commit(group_of(EVENT, 7, PMC_F_GROUP_MUX).id), ENOSPC,
		       "does not fit");
}

TEST(a_group_waits_until_pinned_pmcs_make_room)
{
	need_six_counters();
	pmc_id_t pinned = committed(EVENT, 4, 0).pmcs[0];
	pmc_id_t waiting = committed(EVENT, 4, PMC_F_GROUP_MUX).pmcs[0];
	assert_pmc(pmc_start(pinned));
	assert_pmc(pmc_start(waiting));
	run_instructions(LOOP / 4);
	uint64_t value, enabled, running;
	assert_pmc(pmc_read_pair(waiting, &value, &enabled, &running));
	assert_true(enabled > 0 && running == 0 && value == 0);
	assert_pmc(pmc_release(pinned));
	run_instructions(LOOP);
	assert_near(value_of(waiting), LOOP, 2);
}

TEST(running_pmcs_fill_every_counter_and_no_more)
{
	need_six_counters();
	pmc_id_t pmcs[6], extra;
	for (size_t i = 0; i < 6; i++)
		assert_pmc(pmc_start(pmcs[i] = counter_of(EVENT, 0)));
	run_instructions(LOOP);
	for (size_t i = 0; i < 6; i++)
		assert_near(value_of(pmcs[i]), LOOP, 1);
	assert_refused(pmc_allocate(EVENT, PMC_MODE_TC, 0, PMC_CPU_ANY, &extra, 0), ENOSPC,
		       "other PMCs");
	assert_pmc(pmc_release(pmcs[0]));
	counter_of(EVENT, 0);
}

TEST(groups_take_turns_whole_and_keep_their_handles)
{
	need_six_counters();
	pmc_id_t steady = counter_of(EVENT, 0);
	struct group groups[3];
	for (size_t i = 0; i < 3; i++) {
		groups[i] = committed(EVENT, i ? 3 : 2, PMC_F_GROUP_MUX);
		assert_pmc(pmc_start(groups[i].pmcs[0]));
	}
	assert_pmc(pmc_start(steady));
	run_instructions(LOOP);
	assert_near(value_of(steady), LOOP, 1);
	for (size_t i = 0; i < 3; i++) {
		struct pmc_group_member members[3];
		struct pmc_group_times times;
		uint32_t count = 3;
		assert_pmc(pmc_group_read(groups[i].pmcs[0], &count, members, &times));
		assert_in_range(times.pgt_running, times.pgt_enabled / 10,
				times.pgt_enabled / 10 * 9);
		for (size_t n = 0; n < count; n++) {
			assert_int_equal(members[n].pm_pmcid, groups[i].pmcs[n]);
			assert_int_equal(members[n].pm_value, members[0].pm_value);
		}
		assert_near(members[0].pm_value * times.pgt_enabled / times.pgt_running, LOOP, 3);
	}
}

TEST(a_count_that_lost_its_counter_is_refused)
{
	need_six_counters();
	pmc_id_t pmc = counter_of(EVENT, 0);
	struct tally_meter *rival = started_meter("{instructions,instructions,instructions,"
						  "instructions,instructions,instructions}:D");
	assert_pmc(pmc_start(pmc));
	run_instructions(1000000);
	pmc_value_t value;
	assert_refused(pmc_read(pmc, &value), EBUSY, "lost its counter");
	tally_meter_free(rival);
}

TEST(three_groups_multiplex_and_show_their_residency)
{
	need_six_counters();
	const char *table = pmcstat("-b -w 0.2 -p '{instructions,unhalted-cycles}' -p " THREE
				    " -p " THREE " work instructions=%" PRIu64,
				    LOOP)
				    .err;
	print_message("%s", table);
	assert_null(strstr(table, "held elsewhere"));
	const size_t counts[] = {0, 3, 4, 5, 7, 8, 9}, residencies[] = {2, 6, 10};
	for (size_t i = 0; i < 7; i++) {
		uint64_t sum = 0;
		for (size_t row = 0; cell_of(table, row, 0); row++)
			sum += strtoull(cell_of(table, row, counts[i]), NULL, 10);
		assert_near(sum, LOOP, 2);
	}
	for (size_t i = 0; i < 3; i++) {
		assert_contains(cell_of(table, 0, residencies[i]), "%");
		assert_in_range(strtol(cell_of(table, 0, residencies[i]), NULL, 10), 60, 72);
	}
}

TEST(a_resident_group_has_a_blank_residency)
{
	need_event("instructions");
	const char *table =
		pmcstat("-b -p '{" EVENT ",unhalted-cycles}' work instructions=%" PRIu64, LOOP).err;
	assert_contains(table, " res%\n");
	assert_string_equal(cell_of(table, 0, 2), "");
	assert_near(number_in(table, 0, 0), LOOP, 1);
}

TEST(a_group_that_never_ran_is_not_counted)
{
	need_six_counters();
	const char *table = pmcstat("-b -p " EVENT " -p " EVENT " -p " EVENT " -p " EVENT
				    " -p " THREE " work instructions=%" PRIu64,
				    LOOP / 10)
				    .err;
	assert_near(number_in(table, 0, 3), LOOP / 10, 1);
	for (size_t i = 4; i < 7; i++)
		assert_string_equal(cell_of(table, 0, i), "<not counted>");
	assert_string_equal(cell_of(table, 0, 7), "0.0%");
}

TEST(below_a_tenth_the_raw_count_is_shown)
{
	need_six_counters();
	/* Twelve groups of four take turns one at a time. A pool holds eight, so tally has the
	 * rest. */
	const char *four = "'{instructions,instructions,instructions,instructions}'";
	const char *groups = "";
	for (int i = 0; i < 8; i++)
		groups = text_of("%s -p %s", groups, four);
	const char *table = shell("tally stat -o /dev/null -e %s,%s,%s,%s pmcstat -b %s work "
				  "instructions=%" PRIu64,
				  four, four, four, four, groups, LOOP)
				    .err;
	double residency = strtod(cell_of(table, 0, 4), NULL);
	assert_true(residency > 5 && residency < 10);
	assert_near(number_in(table, 0, 0), (uint64_t)(residency / 100 * LOOP), 5);
}

TEST(sums_add_up_the_estimates_of_intervals)
{
	need_six_counters();
	const char *table = pmcstat("-b -w 0.09 -C -p " THREE " -p " THREE " -p " THREE
				    " work instructions=%" PRIu64,
				    LOOP)
				    .err;
	size_t row = 1;
	for (; cell_of(table, row, 0); row++)
		assert_true(number_in(table, row, 0) > number_in(table, row - 1, 0));
	assert_true(row >= 4);
	assert_near(number_in(table, row - 1, 0), LOOP, 2);
}

static struct outcome sample_beside(const char *rivals, uint64_t period)
{
	return pmcstat("-N -b -n %" PRIu64 " -P '{cycles,usr}' %s -O log work instructions=%" PRIu64
		       " && pmcstat -R log | grep -c ^callchain",
		       period, rivals, LOOP);
}

TEST(samples_are_not_scaled_and_a_long_period_gets_a_warning)
{
	need_six_counters();
	const char *const rivals = "-p '{cycles,r8,r8,r8,r8,r8,r8}'",
			  *const warning = "is more than it counts in one turn";
	struct outcome outcome = sample_beside(rivals, 1000000);
	assert_in_range(strtol(outcome.out, NULL, 10), 180, 220);
	assert_null(strstr(outcome.err, warning));
	assert_contains(sample_beside(rivals, 20000000).err, warning);
	assert_null(strstr(sample_beside("", 20000000).err, warning));
}

TEST(loose_events_past_the_counters_are_refused)
{
	need_six_counters();
	struct outcome outcome = shell("pmcstat -p r8 -p r8 -p r8 -p r8 -p r8 -p r8 -p r8 true");
	assert_contains(outcome.err, "pmcstat -b");
	assert_int_equal(outcome.status, 125);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PMC_TEST(the_examples_count_and_sample_their_loops),
		PMC_TEST(a_full_pmu_is_enospc_without_the_mux_flag),
		PMC_TEST(a_group_waits_until_pinned_pmcs_make_room),
		PMC_TEST(running_pmcs_fill_every_counter_and_no_more),
		PMC_TEST(groups_take_turns_whole_and_keep_their_handles),
		PMC_TEST(a_count_that_lost_its_counter_is_refused),
		PMC_TEST(three_groups_multiplex_and_show_their_residency),
		PMC_TEST(a_resident_group_has_a_blank_residency),
		PMC_TEST(a_group_that_never_ran_is_not_counted),
		PMC_TEST(below_a_tenth_the_raw_count_is_shown),
		PMC_TEST(sums_add_up_the_estimates_of_intervals),
		PMC_TEST(samples_are_not_scaled_and_a_long_period_gets_a_warning),
		PMC_TEST(loose_events_past_the_counters_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
