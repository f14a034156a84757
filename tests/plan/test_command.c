/* `tally stat --plan`. */
#include "support/shell.h"
#include "support/snapshot.h"

TEST(text_shows_each_group_and_how_it_runs)
{
	struct outcome outcome =
		shell("tally stat --plan --machine %s -e r11:D,r12,r13,r14,r15,cs 2>&1",
		      snapshot_skylake());
	assert_int_equal(outcome.status, 0);
	assert_string_equal(outcome.out, "Group 1 on cpu, CPUs 0-7, pinned: counts all the time\n"
					 "  r11:D\n"
					 "Group 2 on cpu, CPUs 0-7: takes turns\n"
					 "  r12\n  r13\n  r14\n"
					 "Group 3 on cpu, CPUs 0-7: takes turns\n"
					 "  r15\n"
					 "Group 4 on software, CPUs 0-7: counts all the time\n"
					 "  cs\n");
}

TEST(json_lists_a_shared_counter_once)
{
	json_t *plan = parse_json(
		shell("tally stat --plan --json --machine %s -e cycles,cycles -M ipc,cpi 2>&1",
		      snapshot_rk3399())
			.out);
	assert_int_equal(json_array_size(json_at(plan, "groups")), 2);
	assert_string_equal(text_at(plan, "groups.1.pmu"), "armv8_cortex_a72");
	assert_string_equal(text_at(plan, "groups.1.cpus"), "4-5");
	assert_true(json_is_false(json_at(plan, "groups.1.multiplexed")));
	assert_int_equal(json_array_size(json_at(plan, "groups.1.events")), 3);
	assert_string_equal(text_at(plan, "groups.1.events.2"), "instructions");
}

TEST(a_lone_cpuinfo_is_enough_to_plan_top_down)
{
	const char *machines[] = {snapshot_ice_lake(), snapshot_sapphire_rapids()};
	for (size_t i = 0; i < 2; i++) {
		const char *lone = text_of("--machine %s/proc/cpuinfo", machines[i]);
		assert_contains(shell("tally stat --plan %s -M topdown 2>&1", lone).out,
				"all the time\n  slots");
		assert_int_equal(shell("tally encode %s topdown-mem-bound", lone).status,
				 i ? 0 : 125);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_shows_each_group_and_how_it_runs),
		cmocka_unit_test(json_lists_a_shared_counter_once),
		cmocka_unit_test(a_lone_cpuinfo_is_enough_to_plan_top_down),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
