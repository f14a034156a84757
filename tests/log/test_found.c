/* Logs that other tools wrote, on other machines. */
#include "support/logs.h"
#include "support/shell.h"

#include <stdio.h>

static const char *found(const char *name)
{
	return shared_data(text_of("perf-data/%s", name));
}

static struct tally_log *open_found(const char *name)
{
	struct tally_log *log;
	assert_ok(tally_log_open(found(name), &in_time_order, &log));
	return log;
}

static void check_found(const char *name, const char *count)
{
	struct gist gist = gist_of_file(found(name), &in_time_order);
	if (strcmp(count, "-") == 0) {
		assert_true(gist.refused);
		assert_contains(gist.notes, "version 1");
		return;
	}
	bool ends_with_text = strstr(name, "sleep.compressed2.pipe");
	if (gist.refused || gist.samples != strtoull(count, NULL, 10) || gist.unknown ||
	    gist.damaged || gist.complete == ends_with_text)
		FAIL("%s: %ju samples, not %s: %s", name, (uintmax_t)gist.samples, count,
		     gist.notes);
	assert_true(!gist.steps_back || gist.late);

	struct bytes bytes = bytes_of(found(name));
	struct gist fed = gist_of_pieces(bytes, bytes.size < 50000 ? 3 : 5000, &in_time_order);
	free(bytes.at);
	if (fed.hash != gist.hash || fed.records != gist.records || fed.complete != gist.complete)
		FAIL("%s differs when it is fed: %s", name, fed.notes);
}

TEST(every_log_has_the_samples_of_its_index)
{
	struct bytes index = bytes_of(found("index.tsv"));
	size_t count = 0;
	char *rest = strchr(index.at, '\n') + 1;
	for (char *row; (row = strsep(&rest, "\n")) && *row; count++) {
		const char *cells[8];
		for (int i = 0; i < 8; i++)
			cells[i] = strsep(&row, "\t");
		check_found(cells[0], cells[7]);
	}
	free(index.at);
	assert_true(count > 60);
}

TEST(samples_are_those_that_perf_sees)
{
	static const char *const names[] = {
		"quipper/perf.data.i686-3.4", "quipper/perf.data.armv7.perf_3.14-3.8",
		"quipper/perf.data.piped.target-3.4", "quipper/perf.data.group_desc-4.14",
		"perfparser-GPL/parallel_static_gcc.perf.data.zstd"};
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		struct outcome perf =
			shell("perf script -f -G --ns -F tid,time,ip -i '%s' | tr -d ' '",
			      found(names[i]));
		if (!*perf.out)
			SKIP_BECAUSE("this perf does not read the older logs");
		struct tally_log *log = open_found(names[i]);
		for (const char *line = perf.out; *line; line = strchr(line, '\n') + 1) {
			const struct tally_log_record *record = next_of_kind(log, TALLY_LOG_SAMPLE);
			char ours[80];
			int length = snprintf(ours, sizeof(ours), "%d%ju.%09ju:%jx\n", record->tid,
					      (uintmax_t)record->time / 1000000000,
					      (uintmax_t)record->time % 1000000000,
					      (uintmax_t)record->sample.ip);
			if (strncmp(ours, line, (size_t)length) != 0)
				FAIL("%s: we have %sperf has %.60s", names[i], ours, line);
		}
		tally_log_free(log);
	}
}

TEST(events_have_names_groups_and_formats)
{
	struct tally_log *log = open_found("quipper/perf.data.group_desc-4.14");
	assert_string_equal(tally_log_event(log, 1)->name, "branch-misses");
	assert_int_equal(tally_log_event(log, 1)->leader, 0);
	assert_null(tally_log_event(log, 2));
	tally_log_free(log);

	log = open_found("quipper/perf.data.hybrid_topology");
	assert_contains(tally_log_event(log, 1)->name, "cpu_atom");
	assert_false(tally_log_event(log, 2)->measured);
	tally_log_free(log);

	log = open_found("perfparser-GPL/probe.data.stream");
	const struct tally_log_event *event =
		tally_log_event(log, next_of_kind(log, TALLY_LOG_SAMPLE)->event);
	assert_contains(event->name, "probe");
	assert_contains(event->format, "field:");
	tally_log_free(log);

	log = open_found("simpleperf/perf_with_big_trace_data.data");
	assert_ok(tally_log_next(log, &(const struct tally_log_record *){NULL}));
	next_of_kind(log, TALLY_LOG_MAP);
	assert_contains(tally_log_event(log, 199)->format, "field:");
	tally_log_free(log);
}

TEST(maps_have_build_ids_and_samples_have_stacks)
{
	struct tally_log *log = open_found("perfparser-GPL/vector_static_gcc.perf.data");
	const struct tally_log_record *record;
	do
		record = next_of_kind(log, TALLY_LOG_MAP);
	while (!strstr(record->map.path, "vector_static"));
	assert_int_equal(record->map.build_id.size, 20);
	do
		record = next_of_kind(log, TALLY_LOG_SAMPLE);
	while ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER);
	assert_int_equal(record->sample.regs_abi, PERF_SAMPLE_REGS_ABI_64);
	assert_in_range(record->sample.regs[8], record->sample.ip - 64,
			record->sample.ip + 64); /* x86's IP */
	assert_in_range(record->sample.stack_size, 8, 65528);
	assert_string_equal(tally_log_info(log)->arch, "x86_64");
	tally_log_free(log);
}

TEST(maps_of_linux_3_10_keep_their_paths)
{
	struct tally_log *log = open_found("hotspot-GPL/perf.data.true.v2");
	const struct tally_log_record *record;
	do
		record = next_of_kind(log, TALLY_LOG_MAP);
	while (record->type != PERF_RECORD_MMAP2);
	assert_contains("/usr/bin/true //anon [stack]", record->map.path);
	assert_true(strlen(record->map.path) > 5);
	tally_log_free(log);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_log_has_the_samples_of_its_index),
		cmocka_unit_test(samples_are_those_that_perf_sees),
		cmocka_unit_test(events_have_names_groups_and_formats),
		cmocka_unit_test(maps_have_build_ids_and_samples_have_stacks),
		cmocka_unit_test(maps_of_linux_3_10_keep_their_paths),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
