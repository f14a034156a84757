/* The perfmon2 calls on unlike cores. */
#include "perfmon/contexts.h"

TEST(a_register_adds_up_both_core_types)
{
	int fd = new_context(0);
	assert_done(pfm_write_pmcs(fd, &(pfarg_pmc_t){.reg_value = 0x80000008}, 1));
	assert_done(pfm_write_pmds(fd, &(pfarg_pmd_t){0}, 1));
	start_on(fd, gettid());
	for (int cpu = 0; cpu < 2; cpu++) {
		move_to_cpu(cpu);
		run_instructions(20000000);
	}
	assert_in_range(value_of(fd, 0, 0), 40000000, 48000000);
	close(fd);
}

TEST(only_a_cpu_can_have_a_period)
{
	int thread = new_context(0), cpu = new_context(PFM_FL_SYSTEM_WIDE);
	count_event(thread, "cycles:u", notifying(0, 1000000));
	assert_refused(load_on(thread, gettid()), EOPNOTSUPP, "each core type");
	count_event(cpu, "cycles:u", notifying(0, 1000000));
	move_to_cpu(1);
	start_on(cpu, 1);
	run_instructions(20000000);
	assert_int_equal(next_message(cpu, PFM_MSG_OVFL).msg_ovfl_cpu, 1);
	close(thread);
	close(cpu);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_register_adds_up_both_core_types),
		cmocka_unit_test(only_a_cpu_can_have_a_period),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
