/* `tally report` on two core types. */
#include "support/shell.h"
#include "support/stat.h"

TEST(one_event_is_split_by_core_type)
{
	int cpus[2];
	need_two_cpus(cpus);
	json_t *report = parse_json(
		shell("tally record -e cycles:u -c 1000000 work cpu=%d instructions=100000000 "
		      "cpu=%d "
		      "instructions=300000000 >/dev/null && tally report --json --by core-type",
		      cpus[0], cpus[1])
			.out);
	assert_int_equal(json_array_size(json_at(report, "events")), 1);
	assert_int_equal(json_array_size(json_at(report, "core_types")), 2);
	assert_contains(text_at(report, "core_types.0.name"), "armv8");
	assert_in_range(number_at(report, "core_types.0.self"), 298, 330);
	assert_in_range(number_at(report, "core_types.1.self"), 98, 110);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_event_is_split_by_core_type),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
