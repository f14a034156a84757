/* A meter's life on the calling thread. */
#include "support/counting.h"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(writes_to_a_watched_word_count_exactly)
{
	need_event(watch_spec(0));
	struct tally_meter *meter = started_meter(text_of("%s,%s", watch_spec(0), watch_spec(1)));
	write_word(0, 1234);
	write_word(1, 7);
	write_word(2, 99);
	assert_int_equal(exact_count(meter, 0), 1234);
	assert_int_equal(exact_count(meter, 1), 7);
	tally_meter_free(meter);
}

TEST(system_calls_count_exactly_on_their_tracepoint)
{
	need_event("syscalls:sys_enter_getppid");
	struct tally_meter *meter = started_meter("syscalls:sys_*_getppid");
	for (int i = 0; i < 777; i++)
		syscall(SYS_getppid);
	assert_int_equal(exact_count(meter, 0), 777);
	assert_int_equal(exact_count(meter, 1), 777);
	tally_meter_free(meter);
}

TEST(a_meter_that_never_ran_has_no_count)
{
	struct tally_meter *meter;
	assert_ok(tally_meter_open("page-faults", &meter));
	touch_pages(10);
	assert_int_equal(reading_at(meter, 0).status, TALLY_NOT_COUNTED);
	tally_meter_free(meter);
}

TEST(a_group_has_one_snapshot)
{
	struct tally_meter *meter = started_meter("{page-faults,task-clock,page-faults}");
	touch_pages(500);
	struct tally_reading readings[3];
	assert_ok(tally_meter_read(meter, readings, 3));
	assert_in_range(readings[0].value, 500, 500 + FEW_FAULTS);
	assert_int_equal(readings[0].value, readings[2].value);
	assert_int_equal(readings[0].enabled_ns, readings[2].enabled_ns);
	assert_int_equal(readings[0].running_ns, readings[1].running_ns);
	assert_true(readings[0].running_ns > 0);
	tally_meter_free(meter);
}

/* Any sequence of calls leaves the count that a model of them gives. */
TEST(random_calls_follow_a_model)
{
	need_event(watch_spec(0));
	struct tally_meter *meter = started_meter(text_of("page-faults,%s", watch_spec(0)));
	uint64_t seed = 2, expected = 0;
	bool attached = true, running = true;
	for (int step = 0; step < 400; step++) {
		uint64_t number = random_below(&seed, 9);
		struct tally_reading readings[2];
		switch (random_below(&seed, 7)) {
		case 0:
			if (attached)
				assert_ok((running = !running) ? tally_meter_start(meter)
							       : tally_meter_stop(meter));
			break;
		case 1:
			assert_ok(attached ? tally_meter_detach(meter)
					   : tally_meter_attach(meter, NULL));
			attached = !attached;
			running = false;
			break;
		case 2:
			assert_ok(tally_meter_lap(meter, readings, 2));
			assert_int_equal(readings[1].value, expected);
			expected = 0;
			break;
		case 3:
			expected = number % 2 ? UINT64_MAX - number : number << 40;
			assert_ok(tally_meter_write(meter, 1, expected));
			break;
		case 4:
			assert_ok(number ? tally_meter_write(meter, 0, 5)
					 : tally_meter_reset(meter));
			expected = number ? expected : 0;
			break;
		default:
			write_word(0, number);
			expected += running ? number : 0;
		}
		assert_int_equal(exact_count(meter, 1), expected);
	}
	tally_meter_free(meter);
}

TEST(handles_outlast_additions_and_the_list)
{
	struct tally_meter *meter = started_meter("page-faults");
	touch_pages(2000);
	assert_ok(tally_events_add(tally_meter_events(meter), "minor-faults", NULL));
	assert_int_equal(reading_at(meter, 1).status, TALLY_NOT_COUNTED);
	assert_ok(tally_meter_detach(meter));
	assert_ok(tally_meter_attach(meter, NULL));
	assert_ok(tally_meter_start(meter));
	touch_pages(1000);
	assert_in_range(exact_count(meter, 0), 3000, 3000 + FEW_FAULTS);
	assert_in_range(exact_count(meter, 1), 1000, 1000 + FEW_FAULTS);
	tally_meter_free(meter);
}

TEST(calls_in_the_wrong_state_say_so)
{
	struct tally_meter *meter = meter_of("page-faults", NULL);
	struct tally_reading readings[2];
	const struct tally_part *part;
	assert_error(tally_meter_start(meter), TALLY_ERROR_INVALID, "not attached");
	assert_error(tally_meter_read(meter, readings, 2), TALLY_ERROR_INVALID, "of 1 events");
	assert_error(tally_meter_write(meter, 1, 0), TALLY_ERROR_INVALID, "no event 1");
	assert_ok(tally_meter_attach(meter, NULL));
	assert_error(tally_meter_attach(meter, NULL), TALLY_ERROR_INVALID, "detach it first");
	assert_error(tally_meter_part(meter, TALLY_PER_CPU, 0, &part), TALLY_ERROR_INVALID,
		     "per_cpu");
	tally_meter_free(meter);
}

TEST(a_fifth_breakpoint_is_refused_and_leaves_nothing_open)
{
	need_event(watch_spec(0));
	const char *specs = watch_spec(0);
	for (size_t word = 1; word < WATCHED_WORDS; word++)
		specs = text_of("%s,%s", specs, watch_spec(word));
	size_t before = open_descriptors();
	struct tally_meter *meter;
	assert_error(tally_meter_open(specs, &meter), TALLY_ERROR_NO_ROOM, "--set");
	assert_int_equal(open_descriptors(), before);
}

static bool is_forked(struct tally_error *error)
{
	bool forked = error && error->code == TALLY_ERROR_FORKED;
	tally_error_free(error);
	return forked;
}

static void fork_beside(struct tally_meter *meter)
{
	const struct tally_reader *reader;
	assert_ok(tally_meter_reader(meter, &reader));
	assert_ok(tally_meter_start(meter));
	pid_t child = fork();
	if (child == 0) {
		struct tally_reading reading;
		uint64_t value;
		bool refused = is_forked(tally_meter_read(meter, &reading, 1)) &&
			       is_forked(tally_meter_stop(meter)) &&
			       is_forked(tally_meter_detach(meter)) &&
			       tally_read(reader, &value) == TALLY_NOT_COUNTED;
		tally_meter_free(meter);
		_exit(!refused);
	}
	int status;
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_ok(tally_meter_reset(meter));
	touch_pages(1000);
	assert_in_range(exact_count(meter, 0), 1000, 1000 + FEW_FAULTS);
	tally_meter_free(meter);
}

TEST(the_child_of_a_fork_cannot_disturb_a_meter)
{
	fork_beside(started_meter("page-faults"));
	struct tally_meter *with_a_thread = meter_of("page-faults", NULL);
	attach_meter(with_a_thread, (struct tally_target){.follow = TALLY_FOLLOW_ALL});
	fork_beside(with_a_thread);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(writes_to_a_watched_word_count_exactly),
		cmocka_unit_test(system_calls_count_exactly_on_their_tracepoint),
		cmocka_unit_test(a_meter_that_never_ran_has_no_count),
		cmocka_unit_test(a_group_has_one_snapshot),
		cmocka_unit_test(random_calls_follow_a_model),
		cmocka_unit_test(handles_outlast_additions_and_the_list),
		cmocka_unit_test(calls_in_the_wrong_state_say_so),
		cmocka_unit_test(a_fifth_breakpoint_is_refused_and_leaves_nothing_open),
		cmocka_unit_test(the_child_of_a_fork_cannot_disturb_a_meter),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
