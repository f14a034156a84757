/* `tally record` on two core types. */
#include "support/recording.h"
#include "support/stat.h"

TEST(each_core_type_gives_its_cycles_over_the_period)
{
	int cpus[2];
	need_two_cpus(cpus);
	struct recording log =
		record_log("-e cycles:u -c 1000000 work cpu=%d instructions=100000000 cpu=%d "
			   "instructions=300000000",
			   cpus[0], cpus[1]);
	size_t on_first = 0;
	for (size_t i = 0; i < log.count; i++)
		on_first += log.samples[i].cpu == cpus[0];
	/* The emulator takes a cycle for each instruction, and counts some of the recorder's. */
	assert_in_range(on_first, 98, 110);
	assert_in_range(log.count - on_first, 298, 330);
	assert_share(whole_stacks_with(&log, ";run_instructions;"), log.count, 97, 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_core_type_gives_its_cycles_over_the_period),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
