#include "support/core_types.h"
#include "support/doctor.h"

static void take_offline(int cpu)
{
	assert_int_equal(shell("echo 0 >/sys/devices/system/cpu/cpu%d/online", cpu).status, 0);
}

TEST(offline_cpus_keep_their_type_while_one_of_it_is_online)
{
	if (!getenv("TALLY_IN_GUEST"))
		SKIP_BECAUSE("CPUs are taken offline only in the guest");
	take_offline(1);
	assert_string_equal(core_types_of(NULL), "Cortex-A72 0 offline 1; Cortex-A72 2-3");
	take_offline(2);
	take_offline(3);
	assert_string_equal(core_types_of(NULL), "Cortex-A72 0 offline 1");
	assert_string_equal(layout_of(NULL), "0 offline 1-3");
	json_t *report = doctor("", "");
	assert_contains(finding(report, "hardware counting"), "ok: ");
	assert_contains(finding(report, "whole CPUs"), "ok: ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(offline_cpus_keep_their_type_while_one_of_it_is_online),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
