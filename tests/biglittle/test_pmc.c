/* libpmc on two core types. */
#include "support/pmc.h"

TEST(each_cpu_has_information_of_its_own)
{
	const struct pmc_cpuinfo *little, *big;
	assert_pmc(pmc_cpuinfo_np(0, &little));
	assert_pmc(pmc_cpuinfo_np(1, &big));
	assert_string_not_equal(little->pm_pmu_np, big->pm_pmu_np);
	assert_int_equal(pmc_npmc(1), 7);
}

TEST(a_process_is_counted_on_both_core_types)
{
	pmc_id_t pmc = counter_of("instructions,usr", 0);
	assert_pmc(pmc_start(pmc));
	move_to_cpu(0);
	run_instructions(20000000);
	move_to_cpu(1);
	run_instructions(60000000);
	move_to_cpu(-1);
	assert_in_range(value_of(pmc), 80000000, 81000000);
}

TEST(an_event_of_one_core_type_needs_its_cpus)
{
	const struct pmc_cpuinfo *big;
	assert_pmc(pmc_cpuinfo_np(1, &big));
	const char *spec = text_of("%s/inst_retired/", big->pm_pmu_np);
	pmc_id_t pmc;
	assert_refused(pmc_allocate(spec, PMC_MODE_SC, 0, 0, &pmc, 0), EOPNOTSUPP, "only on CPU 1");
	lone_pmc(spec, PMC_MODE_SC, 0, 1, 0);
	pmc = counter_of(spec, 0);
	assert_refused(pmc_attach(pmc, 0), EOPNOTSUPP, "may also run on CPU 0");
	move_to_cpu(1);
	assert_pmc(pmc_start(pmc));
	run_instructions(20000000);
	assert_in_range(value_of(pmc), 20000000, 21000000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PMC_TEST(each_cpu_has_information_of_its_own),
		PMC_TEST(a_process_is_counted_on_both_core_types),
		PMC_TEST(an_event_of_one_core_type_needs_its_cpus),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
