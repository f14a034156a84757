/* Sums of readings, and the reader's path through the kernel. */
#include "support/counting.h"

#include <errno.h>
#include <signal.h>

static struct tally_reading reading_of(enum tally_status status, uint64_t raw, uint64_t enabled)
{
	uint64_t running = status == TALLY_EXACT      ? enabled
			   : status == TALLY_ESTIMATE ? enabled / 2
			   : status == TALLY_RAW      ? enabled / 20
						      : 0;
	struct tally_reading reading = {
		.status = status, .enabled_ns = enabled, .running_ns = running};
	reading.value = reading.raw = running ? raw : 0;
	if (status == TALLY_ESTIMATE) {
		reading.value *= 2;
		reading.bounded = true;
		reading.low = reading.value - raw / 10;
		reading.high = reading.value + raw / 5;
	}
	return reading;
}

static struct tally_reading sum_of(struct tally_reading a, struct tally_reading b)
{
	tally_reading_add(&a, &b);
	return a;
}

TEST(a_sum_is_no_better_than_its_terms)
{
	struct tally_reading exact = reading_of(TALLY_EXACT, 1000, 1000);
	struct tally_reading sum = sum_of(exact, reading_of(TALLY_ESTIMATE, 100, 1000));
	assert_true(sum.status == TALLY_ESTIMATE && sum.bounded);
	assert_true(sum.value == 1200 && sum.raw == 1100 && sum.low == 1190 && sum.high == 1220);
	sum = sum_of(sum, reading_of(TALLY_NOT_COUNTED, 0, 1000));
	assert_true(sum.status == TALLY_RAW && sum.value == 1100 && !sum.bounded);
	sum = sum_of(exact, reading_of(TALLY_NOT_COUNTED, 0, 20));
	assert_true(sum.status == TALLY_ESTIMATE && sum.low == 1000 && sum.high == 1040);
	sum = sum_of((struct tally_reading){0}, reading_of(TALLY_NOT_COUNTED, 0, 20));
	assert_int_equal(sum.status, TALLY_NOT_COUNTED);
	assert_int_equal(sum_of(exact, reading_of(TALLY_UNSUPPORTED, 0, 0)).status,
			 TALLY_UNSUPPORTED);
}

TEST(the_order_of_terms_does_not_matter)
{
	uint64_t seed = 4;
	for (int trial = 0; trial < 2000; trial++) {
		struct tally_reading terms[5], forward = {0}, backward = {0};
		for (size_t i = 0; i < 5; i++)
			terms[i] = reading_of((enum tally_status)random_below(&seed, 4),
					      random_below(&seed, 9999),
					      UINT64_C(100) << random_below(&seed, 12));
		for (size_t i = 0; i < 5; i++) {
			tally_reading_add(&forward, &terms[i]);
			tally_reading_add(&backward, &terms[4 - i]);
		}
		assert_true(forward.status == backward.status && forward.value == backward.value);
		assert_true(forward.low == backward.low && forward.high == backward.high);
		assert_true(!forward.bounded ||
			    (forward.raw <= forward.low && forward.low <= forward.value &&
			     forward.value <= forward.high));
	}
}

static const struct tally_reader *reader;
static uint64_t in_handler[2];

static void read_in_handler(int signal)
{
	(void)signal;
	tally_read(reader, in_handler);
}

TEST(a_reader_falls_back_to_the_kernel_and_says_why)
{
	need_event(watch_spec(0));
	for (size_t i = 0; i < 2; i++) {
		struct tally_meter *meter =
			started_meter(i ? text_of("{page-faults},{%s}", watch_spec(0))
					: text_of("{page-faults,%s}", watch_spec(0)));
		assert_ok(tally_meter_reader(meter, &reader));
		assert_contains(tally_reader_why_slow(reader), "software events");
		uint64_t before[2] = {0}, after[2] = {0};
		errno = EDOM;
		assert_int_equal(tally_read(reader, before), TALLY_EXACT);
		assert_int_equal(errno, EDOM);
		write_word(0, 25);
		sigaction(SIGUSR1, &(struct sigaction){.sa_handler = read_in_handler}, NULL);
		raise(SIGUSR1);
		touch_pages(300);
		assert_ok(tally_meter_reset(meter));
		assert_int_equal(tally_reader_read(reader, after), TALLY_EXACT);
		assert_int_equal(in_handler[1], 25);
		assert_int_equal(after[1] - before[1], 25);
		assert_in_range(after[0] - before[0], 300, 300 + FEW_FAULTS);
		assert_ok(tally_meter_detach(meter));
		assert_int_equal(tally_read(reader, after), TALLY_NOT_COUNTED);
		tally_meter_free(meter);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sum_is_no_better_than_its_terms),
		cmocka_unit_test(the_order_of_terms_does_not_matter),
		cmocka_unit_test(a_reader_falls_back_to_the_kernel_and_says_why),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
