/* Regions of known length, on hardware counters. */
#include "support/stat.h"

#define WORK " work instructions=5000000 begin=a+instructions=30000000+end=a"
#define FIVE "instructions:u,instructions:u,instructions:u,instructions:u,instructions:u"

/* The totals want five counters too, and must not take the region's. */
TEST(a_region_counts_its_loop_and_the_stated_cost)
{
	need_event("{" FIVE "}");
	if (getenv("TALLY_IN_GUEST"))
		set_in_guest("/proc/sys/kernel/perf_user_access", "1");
	for (const char *const *events = (const char *[]){"instructions:u", FIVE, NULL}; *events;
	     events++) {
		json_t *result = stat_json("-e %s" WORK, *events);
		uint64_t cost = exact_value(json_at(result, "marker_cost"), 0);
		print_message("a pair of markers counts %ju instructions\n", (uintmax_t)cost);
		/* The program also parses its steps within the region. */
		assert_in_range(exact_value(json_at(result, "regions.0"), 0), 30000000 + cost,
				30000000 + cost + 5000 + SANITIZED * UINT64_C(200000));
	}
}

TEST(too_many_events_give_a_region_estimates)
{
	need_guest();
	json_t *result = parse_json(
		shell("TALLY_OUTPUT=out TALLY_EVENTS=" FIVE "," FIVE WORK "; cat out").out);
	assert_string_equal(text_at(result, "regions.0.counts.9.status"), "estimate");
	assert_in_range(number_at(result, "regions.0.counts.9.value"), 29400000, 30600000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_region_counts_its_loop_and_the_stated_cost),
		cmocka_unit_test(too_many_events_give_a_region_estimates),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
