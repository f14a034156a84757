/* Logs that are put together here, number by number, from docs/log-format.md and the kernel's ABI.
 */
#include "support/logs.h"

static char bytes[4096];
static size_t size, record_start;
static bool big_endian;

static void put(size_t width, uint64_t value)
{
	for (size_t i = 0; i < width; i++)
		bytes[size++] = (char)(value >> 8 * (big_endian ? width - 1 - i : i));
}

static void put_padded(const char *text, size_t width)
{
	for (; width; width--)
		put(1, *text ? (uint8_t)*text++ : 0);
}

#define WORDS(...)                                                         \
	for (size_t w = 0; w < sizeof((uint64_t[]){__VA_ARGS__}) / 8; w++) \
	put(8, (uint64_t[]){__VA_ARGS__}[w])

static void begin_record(uint32_t type, uint16_t misc)
{
	record_start = size;
	put(4, type);
	put(2, misc);
	put(2, 0);
}

static void end_record(void)
{
	size_t end = size;
	size = record_start + 6;
	put(2, end - record_start);
	size = end;
}

/* 80 bytes, for instructions with a period of 500. */
static void put_attr(void)
{
	put(4, PERF_TYPE_HARDWARE);
	put(4, 80);
	WORDS(PERF_COUNT_HW_INSTRUCTIONS, 500,
	      PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
		      PERF_SAMPLE_BRANCH_STACK,
	      0);
	/* exclude_kernel and sample_id_all are bits 5 and 18, from the top if big-endian. */
	WORDS(big_endian ? UINT64_C(1) << 58 | UINT64_C(1) << 45 : 1 << 5 | 1 << 18, 0, 0, 0, 0);
}

static void put_sample(uint64_t time, uint16_t misc)
{
	begin_record(PERF_RECORD_SAMPLE, misc);
	put(8, 0x1234);
	put(4, 10);
	put(4, 11);
	/* The branch was mispredicted, and took 9 cycles. */
	WORDS(time, 2, 0x1234, 0x5678, 1, 0xa0, 0xb0,
	      big_endian ? UINT64_C(1) << 63 | UINT64_C(9) << 44 : 1 | 9 << 4);
	end_record();
}

static void begin_stream(bool big)
{
	big_endian = big;
	size = 0;
	WORDS(0x32454c4946524550, 16);
	begin_record(64, 0);
	put_attr();
	end_record();
}

/* `extra` is how many bytes a later version has added to the fixed part. */
static void put_own(uint16_t kind, uint64_t value, size_t extra)
{
	begin_record(65, 0);
	put(8, 0x474f4c594c4c4154);
	put(2, kind);
	put(2, 56 + extra);
	put(2, 5);
	put(2, 3);
	WORDS(77, value);
	for (uint32_t field = 1; field <= 5; field++) /* pid, tid, cpu, handle, flags */
		put(4, field);
	put(4, UINT32_MAX);
	put_padded("", extra);
	put_padded("text", 5);
	put_padded("xyz", 3);
	end_record();
}

static struct tally_log *open_bytes(void)
{
	struct tally_log *log;
	assert_ok(tally_log_new(NULL, &log));
	assert_ok(tally_log_feed(log, bytes, size));
	assert_ok(tally_log_feed(log, NULL, 0));
	return log;
}

static struct gist gist_with(const struct tally_log_options *options)
{
	return gist_of_pieces((struct bytes){bytes, size}, 10, options);
}

static void check_sample(struct tally_log *log)
{
	const struct tally_log_record *record = next_of_kind(log, TALLY_LOG_SAMPLE);
	const struct tally_log_sample *sample = &record->sample;
	assert_string_equal(tally_log_event(log, 0)->name, "instructions:u");
	assert_true(tally_log_event(log, 0)->attr->sample_id_all);
	assert_true(record->pid == 10 && record->tid == 11 && record->time == 99 &&
		    record->cpu == -1);
	assert_true(sample->ip == 0x1234 && sample->period == 500 &&
		    sample->cut == TALLY_LOG_NOT_CUT);
	assert_true(sample->chain_length == 2 && sample->chain[1] == 0x5678);
	assert_true(sample->branches->to == 0xb0 && sample->branches->mispred &&
		    sample->branches->cycles == 9);
	assert_int_equal(tally_log_info(log)->big_endian, big_endian);
}

TEST(streams_of_either_byte_order)
{
	for (int big = 0; big < 2; big++) {
		begin_stream(big);
		put_sample(99, 1 << 8);
		struct tally_log *log = open_bytes();
		check_sample(log);
		tally_log_free(log);
	}
}

TEST(big_endian_files_with_longs_of_either_size)
{
	for (size_t width = 4; width <= 8; width += 4) {
		big_endian = true;
		size = 0;
		WORDS(0x32454c4946524550, 104, 96, 104, 96, 200, 88, 0, 0);
		put(width, 1 << 3); /* the feature that names the host */
		put_padded("", 32 - width);
		put_attr();
		WORDS(0, 0);
		put_sample(99, 0);
		WORDS(304, 12);
		put(4, 8);
		put_padded("s390", 8);
		struct tally_log *log = open_bytes();
		check_sample(log);
		assert_ok(tally_log_next(log, &(const struct tally_log_record *){NULL}));
		assert_true(tally_log_info(log)->complete);
		assert_string_equal(tally_log_info(log)->host, "s390");
		tally_log_free(log);
	}
}

TEST(own_records_of_version_1_and_of_later_ones)
{
	for (size_t later = 0; later < 2; later++) {
		begin_stream(false);
		put_own(1, 1 + later, 8 * later);
		put_sample(99, 2 << 8);
		put_own(72, 1234, 8 * later);
		if (later)
			put_own(200, 0, 8);
		put_own(2, 0, 8 * later);
		struct tally_log *log = open_bytes();
		assert_int_equal(next_of_kind(log, TALLY_LOG_SAMPLE)->sample.cut,
				 TALLY_LOG_CUT_DEPTH);
		const struct tally_log_record *record = next_of_kind(log, TALLY_LOG_USER_DATA);
		assert_true(record->time == 77 && record->pid == 1 && record->tid == 2 &&
			    record->cpu == 3);
		assert_true(record->mark.handle == 4 && record->mark.flags == 5 &&
			    record->mark.value == 1234);
		assert_string_equal(record->mark.text, "text");
		assert_memory_equal(record->mark.data, "xyz", 3);
		tally_log_free(log);
		struct gist gist = gist_with(NULL);
		assert_true(gist.complete);
		assert_int_equal(gist.unknown, later);
		assert_int_equal(strstr(gist.notes, "newer Tally") != NULL, later);
	}
}

TEST(unknown_and_senseless_records_are_counted)
{
	static const uint32_t types[] = {0, 40, 200, 0x7fffffff};
	begin_stream(false);
	for (size_t i = 0; i < 4; i++) {
		begin_record(types[i], 0);
		put(8, 0);
		end_record();
		put_sample(1, 0);
	}
	struct gist gist = gist_with(NULL);
	assert_true(gist.complete && gist.samples == 4 && gist.unknown == 4);

	begin_record(PERF_RECORD_SAMPLE, 0);
	WORDS(0, 0, 0, UINT64_MAX);
	end_record();
	put_sample(1, 0);
	gist = gist_with(NULL);
	assert_true(!gist.complete && gist.samples == 5 && gist.damaged == 1);
}

TEST(rounds_and_memory_bound_what_is_held_back)
{
	static const uint64_t rounds[][3] = {{1, 5, 3}, {2, 9, 4}, {6, 8, 7}};
	begin_stream(false);
	for (size_t i = 0; i < 9; i++) {
		put_sample(rounds[i / 3][i % 3], 0);
		if (i % 3 == 2) {
			begin_record(68, 0);
			end_record();
		}
	}
	assert_int_equal(gist_with(NULL).steps_back, 4);
	assert_int_equal(gist_with(&in_time_order).steps_back, 0);

	struct tally_log *log;
	assert_ok(tally_log_new(&in_time_order, &log));
	assert_ok(tally_log_feed(log, bytes, size));
	for (uint64_t time = 1; time <= 9; time++) /* before the end is known */
		assert_int_equal(next_of_kind(log, TALLY_LOG_SAMPLE)->time, time);
	tally_log_free(log);

	struct tally_log_options tight = {sizeof(tight), .ordered = true, .order_memory = 1};
	struct gist gist = gist_with(&tight);
	assert_true(gist.samples == 9 && gist.late == 6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(streams_of_either_byte_order),
		cmocka_unit_test(big_endian_files_with_longs_of_either_size),
		cmocka_unit_test(own_records_of_version_1_and_of_later_ones),
		cmocka_unit_test(unknown_and_senseless_records_are_counted),
		cmocka_unit_test(rounds_and_memory_bound_what_is_held_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
