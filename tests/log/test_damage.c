/* Logs that are cut or damaged, and files that are no logs. */
#include "support/logs.h"

#include <sys/mman.h>
#include <unistd.h>

/* Reads the bytes as a mapped file and as fed pieces, which must agree on the samples. */
static struct gist gist_of_bytes(struct bytes bytes, bool compare)
{
	static int fd = -1;
	static const char *path;
	if (fd < 0)
		path = text_of("/proc/self/fd/%d", fd = memfd_create("log", MFD_CLOEXEC));
	assert_int_equal(ftruncate(fd, (off_t)bytes.size), 0);
	assert_int_equal(pwrite(fd, bytes.at, bytes.size, 0), bytes.size);
	struct gist gist = gist_of_file(path, &in_time_order);
	struct gist fed = gist_of_pieces(bytes, 2000, &in_time_order);
	if (compare) {
		assert_int_equal(fed.hash, gist.hash);
		assert_int_equal(fed.complete, gist.complete);
	}
	return gist;
}

TEST(a_log_cut_anywhere_is_incomplete)
{
	for (unsigned form = 0; form < FORM_COUNT; form++) {
		struct bytes bytes = bytes_of(made_log(form, 20, 4));
		uint64_t samples = 0;
		bool opened = false;
		for (size_t size = 0; size < bytes.size; size++) {
			struct gist gist = gist_of_bytes((struct bytes){bytes.at, size}, true);
			assert_false(gist.complete || (opened && gist.refused));
			opened = !gist.refused;
			if (opened)
				assert_contains(gist.notes, "incomplete");
			assert_in_range(gist.samples, samples,
					samples + (form & FORM_COMPRESSED ? 4 : 1));
			samples = gist.samples;
		}
		assert_int_equal(samples, 20);
		assert_true(gist_of_bytes(bytes, true).complete);
		free(bytes.at);
	}
}

TEST(a_cut_gives_exactly_the_whole_samples)
{
	struct bytes bytes = bytes_of(made_log(0, 20, 4));
	for (uint64_t i = 0; i < 20; i++) {
		struct tally_log_sample sample = made_sample(i).sample;
		const char *chain =
			memmem(bytes.at, bytes.size, sample.chain, 8 * sample.chain_length);
		size_t end = (size_t)(chain - bytes.at) + 8 * sample.chain_length;
		assert_int_equal(gist_of_bytes((struct bytes){bytes.at, end - 1}, true).samples, i);
		assert_int_equal(gist_of_bytes((struct bytes){bytes.at, end}, true).samples, i + 1);
	}
	free(bytes.at);
}

TEST(a_perf_that_was_killed_leaves_its_samples)
{
	struct bytes bytes = bytes_of(shared_data("perf-data/quipper/perf.data.remmap-3.2"));
	uint64_t data[2];
	memcpy(data, bytes.at + 40, sizeof(data));
	memset(bytes.at + 48, 0, 8);
	struct gist gist = gist_of_bytes((struct bytes){bytes.at, data[0] + data[1]}, true);
	assert_int_equal(gist.samples, 198);
	assert_contains(gist.notes, "was stopped");
	free(bytes.at);
}

static void mutate(struct bytes bytes, uint64_t *seed)
{
	static const uint64_t extremes[] = {
		0, 1, 8, 0xffff, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX - 7, UINT64_MAX};
	/* Headers and features lie at the ends. */
	size_t span = random_below(seed, 2) ? bytes.size - 8 : 1000;
	size_t at = random_below(seed, span);
	if (random_below(seed, 3) == 0)
		at = bytes.size - 8 - at;
	if (random_below(seed, 2))
		bytes.at[at] = (char)random_below(seed, 256);
	else
		memcpy(bytes.at + at / 2 * 2, &extremes[random_below(seed, 9)],
		       (size_t)2 << random_below(seed, 3));
}

static void survive_mutations(const char *path)
{
	const char *asked = getenv("TALLY_TEST_MUTATIONS");
	struct bytes bytes = bytes_of(path), copy = {malloc(bytes.size), bytes.size};
	uint64_t seed = bytes.size, noticed = 0, rounds = asked ? strtoull(asked, NULL, 10) : 300;
	for (uint64_t round = 0; round < rounds; round++) {
		memcpy(copy.at, bytes.at, bytes.size);
		for (uint64_t changes = 1 + random_below(&seed, 8); changes; changes--)
			mutate(copy, &seed);
		struct gist gist = gist_of_bytes(copy, false);
		assert_true(gist.complete || *gist.notes);
		noticed += !gist.complete;
	}
	assert_true(noticed > 0);
	free(bytes.at);
	free(copy.at);
}

TEST(our_logs_survive_mutations)
{
	for (unsigned form = 0; form < FORM_COUNT; form++)
		survive_mutations(made_log(form, 30, 7));
}

TEST(found_logs_survive_mutations)
{
	static const char *const names[] = {"quipper/perf.data.branch-4.14",
					    "quipper/perf.data.group_desc-4.14",
					    "quipper/perf.data.piped.header_features_aligned-6.12",
					    "quipper/perf.data.piped.ctx_switch_namespaces-4.14",
					    "linux-perf-data/sleep.compressed2.data",
					    "linux-perf-data/sleep.compressed.pipe.data",
					    "simpleperf/perf_etm.data",
					    "simpleperf/perf_with_arm_regs.data",
					    "simpleperf/perf_with_tracepoint_event.data",
					    "perfparser-GPL/probe.data.file",
					    "perfparser-GPL/probe.data.stream"};
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		survive_mutations(shared_data(text_of("perf-data/%s", names[i])));
}

TEST(other_files_are_refused_with_what_they_are)
{
	static const char *const cases[][2] = {{"", "is empty"},
					       {"hello\n", "is not a log"},
					       {"a longer line of plain text\n", "is not a log"},
					       {"\x1f\x8b\x08", "gzip"},
					       {"PERFILE2", "within its header"},
					       {"PERFILE2 and then some text", "impossible size"}};
	const char *folder = scratch_folder();
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct tally_log *log;
		assert_error(tally_log_open(write_file(folder, "file", cases[i][0]), NULL, &log),
			     TALLY_ERROR_SYNTAX, cases[i][1]);
	}
	assert_contains(gist_of_file("/proc/self/exe", NULL).notes, "is a program");
	assert_contains(gist_of_file("/dev/zero", NULL).notes, "is not a log");
	assert_contains(gist_of_file(folder, NULL).notes, "directory");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_log_cut_anywhere_is_incomplete),
		cmocka_unit_test(a_cut_gives_exactly_the_whole_samples),
		cmocka_unit_test(a_perf_that_was_killed_leaves_its_samples),
		cmocka_unit_test(our_logs_survive_mutations),
		cmocka_unit_test(found_logs_survive_mutations),
		cmocka_unit_test(other_files_are_refused_with_what_they_are),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
