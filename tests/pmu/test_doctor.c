/* tally doctor against causes that the test brings about, which it does only in the guest. */
#include "support/core_types.h"
#include "support/doctor.h"

static const char *settings(int paranoid, int user_access)
{
	if (!getenv("TALLY_IN_GUEST"))
		SKIP_BECAUSE("sysctls are changed only in the guest");
	return text_of("cd /proc/sys/kernel; echo %d >perf_event_paranoid; echo %d "
		       ">perf_user_access; echo 516 >perf_event_mlock_kb",
		       paranoid, user_access);
}

TEST(everything_works_for_root_and_nothing_changes)
{
	const char *look = "cat /proc/sys/kernel/perf_* /proc/mounts";
	const char *before = shell("%s; %s", settings(2, 1), look).out;
	assert_contains(shell("tally doctor").out, "9 of 9 work in full");
	assert_string_equal(shell("%s", look).out, before);
	assert_contains(finding(doctor("", ""), "groups"), "a group of 7");
	assert_contains(counters_of(NULL), " 6+1x32");
	assert_null(strchr(counters_of(NULL), '?'));
}

TEST(user_space_reads_that_are_off_name_their_sysctl)
{
	assert_contains(finding(doctor(settings(2, 0), ""), "user-space reads"),
			"failed: user-space reads are off | sysctl kernel.perf_user_access=1");
}

TEST(each_paranoid_level_takes_its_own_toll)
{
	json_t *report = doctor(settings(3, 1), "nobody");
	assert_contains(finding(report, "hardware counting"), "perf_event_paranoid is 3");
	assert_contains(finding(report, "hardware sampling"), "perf_event_paranoid=2");
	report = doctor(settings(2, 1), "nobody");
	assert_contains(finding(report, "hardware counting"),
			"ok: counted cycles,instructions in user mode");
	assert_contains(finding(report, "hardware sampling"), "ok: ");
	assert_contains(finding(report, "kernel mode"), "perf_event_paranoid=1");
	assert_contains(finding(report, "tracepoints"), "failed: tracepoints are named in tracefs");
	report = doctor(settings(1, 1), "nobody");
	assert_contains(finding(report, "kernel mode"), "ok: ");
	assert_contains(finding(report, "whole CPUs"), "perf_event_paranoid=0");
	assert_contains(finding(doctor(settings(0, 1), "nobody"), "whole CPUs"), "ok: ");
}

TEST(limits_are_named)
{
	const char *tight = text_of("%s; echo 4 >perf_event_mlock_kb; ulimit -l 0", settings(2, 1));
	const char *sampling = finding(doctor(tight, "nobody"), "timer sampling");
	assert_contains(sampling, "perf_event_mlock_kb (4 KiB");
	assert_contains(sampling, "RLIMIT_MEMLOCK (0 KiB)");
	tight = text_of("%s; ulimit -n 10", settings(2, 1));
	assert_contains(finding(doctor(tight, ""), "groups"), "ulimit -n");
}

TEST(a_counter_that_is_held_limits_groups)
{
	const char *groups = finding(doctor(settings(2, 1), "crowded"), "groups");
	assert_contains(groups, "limited: ");
	assert_contains(groups, "held elsewhere");
	assert_null(strstr(groups, "watchdog"));

	/* The guest's watchdog holds no counter, so the held one poses as its. */
	const char *pose = "echo 1 >on; mount --bind on /proc/sys/kernel/nmi_watchdog";
	const char *without_nmis = finding(doctor(pose, "crowded"), "groups");
	pose = "echo irqchip.gicv3_pseudo_nmi=1 >line; mount --bind line /proc/cmdline";
	groups = finding(doctor(pose, "crowded"), "groups");
	shell("umount /proc/sys/kernel/nmi_watchdog /proc/cmdline");
	assert_null(strstr(without_nmis, "watchdog"));
	assert_contains(groups, "kernel.nmi_watchdog=0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(everything_works_for_root_and_nothing_changes),
		cmocka_unit_test(user_space_reads_that_are_off_name_their_sysctl),
		cmocka_unit_test(each_paranoid_level_takes_its_own_toll),
		cmocka_unit_test(limits_are_named),
		cmocka_unit_test(a_counter_that_is_held_limits_groups),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
