/* The perfmon2 calls on hardware counters, against loops of known length. */
#include "perfmon/contexts.h"
#include "support/shell.h"

enum {
	LOOP = 60000000,
	SLACK = 5000
};

#ifdef __x86_64__
#define USER_INSTRUCTIONS 0x5100c0
#else
#define USER_INSTRUCTIONS 0x80000008
#endif

static void count_instructions(int fd, pfarg_pmd_t pmd)
{
	need_event("instructions:u");
	pfarg_pmc_t pmc = {pmd.reg_num, pmd.reg_set, .reg_value = USER_INSTRUCTIONS};
	assert_done(pfm_write_pmcs(fd, &pmc, 1));
	assert_done(pfm_write_pmds(fd, &pmd, 1));
}

static void measure_loop(int fd)
{
	start_on(fd, gettid());
	run_instructions(LOOP);
	assert_done(pfm_stop(fd));
}

TEST(a_control_value_counts_a_loop_past_32_bits)
{
	int fd = new_context(0);
	count_instructions(fd, (pfarg_pmd_t){.reg_value = UINT32_MAX});
	measure_loop(fd);
	assert_in_range(value_of(fd, 0, 0) - UINT32_MAX, LOOP, LOOP + SLACK);
	close(fd);
}

TEST(every_register_counts_at_once_and_then_crowds_out_another_context)
{
	need_guest();
	int full = new_context(0), late = new_context(0);
	assert_int_equal(info_of(full, 0).set_avail_pmcs[0], 0x8000003f);
	for (uint16_t i = 0; i < 6; i++)
		count_instructions(full, (pfarg_pmd_t){.reg_num = i});
	assert_done(pfm_write_pmcs(full, &(pfarg_pmc_t){31, .reg_value = 0x80000000}, 1));
	assert_done(pfm_write_pmds(full, &(pfarg_pmd_t){.reg_num = 31}, 1));
	assert_refused(pfm_write_pmcs(full, &(pfarg_pmc_t){.reg_value = 3}, 1), EOPNOTSUPP, "0x3");
	count_instructions(late, (pfarg_pmd_t){0});
	measure_loop(full);
	assert_in_range(value_of(full, 0, 5), LOOP, LOOP + SLACK);
	assert_in_range(value_of(full, 0, 31), LOOP, LOOP + SLACK);
	assert_done(pfm_start(full, NULL));
	measure_loop(late);
	assert_refused(pfm_read_pmds(full, &(pfarg_pmd_t){0}, 1), EBUSY, "missed events");
	assert_refused(pfm_read_pmds(late, &(pfarg_pmd_t){0}, 1), EBUSY, "missed events");
	close(full);
	assert_done(pfm_write_pmds(late, &(pfarg_pmd_t){0}, 1));
	assert_done(pfm_start(late, NULL));
	run_instructions(LOOP);
	assert_in_range(value_of(late, 0, 0), LOOP, LOOP + SLACK);
	close(late);
}

TEST(an_overflow_stops_the_other_registers_with_it)
{
	need_guest();
	int fd = new_context(0);
	count_instructions(fd, (pfarg_pmd_t){0});
	count_event(fd, "cycles:u", notifying(1, 1000000));
	measure_loop(fd);
	assert_in_range(next_message(fd, PFM_MSG_OVFL).msg_ovfl_ip - (uintptr_t)run_instructions, 0,
			200);
	assert_in_range(value_of(fd, 0, 0), 1000000 - SLACK, 1000000 + SLACK);
	assert_in_range(value_of(fd, 0, 1), 0, SLACK);
	close(fd);
}

/* The sets hold twelve events for six counters. Between them they must see the whole loop. */
static void check_turns(uint32_t flags)
{
	need_guest();
	int fd = new_context(0);
	for (uint16_t set = 0; set < 3; set++) {
		new_set(fd, (pfarg_setdesc_t){set, .set_flags = flags, .set_timeout = 2000000});
		for (uint16_t i = 0; i < 4; i++)
			count_instructions(fd, (pfarg_pmd_t){i, set, .reg_value = 0});
		count_event(fd, "cycles:u",
			    (pfarg_pmd_t){31, set, .reg_value = MINUS(1000000),
					  .reg_short_reset = MINUS(1000000),
					  .reg_ovfl_switch_cnt = 2});
	}
	measure_loop(fd);
	uint64_t sum = 0;
	for (uint16_t set = 0; set < 3; set++) {
		pfarg_setinfo_t info = info_of(fd, set);
		uint64_t value = value_of(fd, set, 3);
		print_message("set %u: %lu instructions, %lu turns, %lu ns\n", set, value,
			      info.set_runs, info.set_act_duration);
		assert_in_range(info.set_runs, 5, 11);
		assert_in_range(value, LOOP / 4, LOOP / 2);
		assert_in_range(info.set_act_duration, value, value + value / 10);
		sum += value;
	}
	assert_in_range(sum, LOOP - LOOP / 100, LOOP + SLACK);
	close(fd);
}

TEST(sets_take_turns_by_time)
{
	check_turns(PFM_SETFL_TIME_SWITCH);
}

TEST(sets_take_turns_by_overflows)
{
	check_turns(PFM_SETFL_OVFL_SWITCH);
}

TEST(the_example_counts_and_samples_its_loop)
{
	need_guest();
	struct outcome outcome = shell("example-perfmon-loop");
	print_message("%s%s", outcome.out, outcome.err);
	assert_int_equal(outcome.status, 0);
	assert_contains(outcome.out, "sampled: ");
	assert_in_range(strtoul(outcome.out + strlen("counted: "), NULL, 10), 20000000,
			20000000 + SLACK);
	assert_in_range(strtoul(strstr(outcome.out, "sampled: ") + 9, NULL, 10), 10, 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_control_value_counts_a_loop_past_32_bits),
		cmocka_unit_test(every_register_counts_at_once_and_then_crowds_out_another_context),
		cmocka_unit_test(an_overflow_stops_the_other_registers_with_it),
		cmocka_unit_test(sets_take_turns_by_time),
		cmocka_unit_test(sets_take_turns_by_overflows),
		cmocka_unit_test(the_example_counts_and_samples_its_loop),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
