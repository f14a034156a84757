/* `tally merge` on made-up results. */
#include "support/metrics.h"
#include "support/saved.h"

#define RATIO ", \"metrics\": [{\"name\": \"ratio\", \"recipe\": \"e0 e1 /\"}]"

static const char *write_rank(const char *folder, size_t rank, const char *counts, const char *more)
{
	return write_file(
		folder, text_of("%zu.json", rank),
		result_json(counts, 1000 + rank, text_of(", \"rank\": %zu%s", rank, more)));
}

static char *pair(const char *one, const char *other)
{
	return text_of("%s, %s", one, other);
}

static json_t *merged(const char *files)
{
	return output_of(shell("tally merge --json %s", files), 0);
}

TEST(totals_are_exact_and_metrics_come_from_them)
{
	const char *folder = scratch_folder();
	uint64_t large = (UINT64_C(1) << 60) + 1;
	write_rank(folder, 0, pair(exact_json("a", large), exact_json("b", large)), RATIO);
	write_rank(folder, 1, pair(exact_json("a", 2 * large), exact_json("b", 2)), RATIO);
	json_t *sum = merged(folder);
	assert_int_equal(json_integer_value(json_at(sum, "counts.0.value")), 3 * large);
	assert_string_equal(text_at(sum, "counts.0.status"), "exact");
	assert_near(number_at(sum, "metrics.0.value"), 3, 1e-9);
	assert_int_equal(number_at(sum, "elapsed_ns"), 1001);
	write_rank(folder, 2, pair(exact_json("a", large), exact_json("b", 2)), RATIO);
	assert_refused(shell("tally merge %s", folder), "2.json", "would pass");
}

TEST(statuses_and_intervals_carry_through)
{
	const struct {
		const char *count, *status;
		double value, low; /* 0 for none */
	} cases[] = {
		{estimate_json("a", 3000, 100), "estimate", 4000, 3900},
		{estimate_json("a", 3000, 0), "estimate", 4000, 0},
		{partial_json("a", "raw"), "raw", 1007, 0},
		{partial_json("a", "not-counted"), "raw", 1000, 0},
		{partial_json("a", "unsupported"), "unsupported", 0, 0},
	};
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		const char *folder = scratch_folder();
		write_rank(folder, 0, pair(exact_json("a", 1000), exact_json("b", 50)), RATIO);
		write_rank(folder, 1, pair(cases[i].count, exact_json("b", 50)), RATIO);
		json_t *sum = merged(text_of("%s | tally merge --json -", folder));
		assert_string_equal(text_at(sum, "counts.0.status"), cases[i].status);
		assert_string_equal(text_at(sum, "metrics.0.status"), cases[i].status);
		assert_near(json_number_value(json_at(sum, "counts.0.value")), cases[i].value, 0);
		assert_near(json_number_value(json_at(sum, "counts.0.low")), cases[i].low, 0);
		assert_near(json_number_value(json_at(sum, "metrics.0.low")), cases[i].low / 100,
			    1e-9);
		assert_int_equal(number_at(sum, "counts.0.across.spread.runs"), i < 2 ? 2 : 1);
	}
}

TEST(merging_in_stages_changes_nothing)
{
	uint64_t seed = 3;
	const char *folder = scratch_folder();
	for (size_t rank = 0; rank < 40; rank++)
		write_rank(
			folder, rank,
			pair(estimate_json("a",
					   (rank == 17 ? 9000 : 3000) + random_below(&seed, 99), 5),
			     exact_json("b", 100 + random_below(&seed, 9))),
			RATIO);
	json_t *direct = merged(folder);
	json_t *staged = output_of(shell("tally merge --json -o x.json %s/?.json &&"
					 "tally merge --json -o y.json %s/[12]?.json &&"
					 "tally merge --json %s/3?.json y.json x.json",
					 folder, folder, folder),
				   0);
	const char *const paths[] = {"counts.0.value",
				     "counts.0.low",
				     "counts.0.across.spread.stddev",
				     "counts.0.across.lowest.15",
				     "counts.0.across.outliers.0.rank",
				     "metrics.0.high",
				     "metrics.0.across.spread.mean",
				     "metrics.0.across.outliers.0.rank"};
	for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++)
		assert_near(number_at(staged, paths[i]), number_at(direct, paths[i]), 1e-6);
	assert_int_equal(number_at(staged, "counts.0.across.outliers.0.rank"), 17);
}

/* Each event is a trial, in which the first `slow` ranks count twice as much. */
static json_t *noisy_merge(uint64_t *seed, size_t ranks, size_t slow, double noise, int events)
{
	const char *folder = scratch_folder();
	for (size_t rank = 0; rank < ranks; rank++) {
		const char *counts = NULL;
		for (int i = 0; i < events; i++) {
			double value = (rank < slow ? 2e6 : 1e6) + 1e6 * noise * normal_noise(seed);
			const char *count = exact_json("a", (uint64_t)value);
			counts = counts ? pair(counts, count) : count;
		}
		write_rank(folder, rank, counts, "");
	}
	return merged(folder);
}

TEST(outliers_are_found_and_noise_is_not)
{
	uint64_t seed = 4;
	size_t alarms = 0, trials = 0;
	for (size_t ranks = 4; ranks <= 64; ranks *= 2) {
		json_t *even = noisy_merge(&seed, ranks, 0, 0.15, 60);
		size_t slow = ranks / 8 > 5 ? 5 : ranks / 8 + 1;
		json_t *uneven = noisy_merge(&seed, ranks, slow, 0.01, 60);
		for (int i = 0; i < 60; i++, trials++) {
			const char *path = text_of("counts.%d.across.outliers", i);
			alarms += json_array_size(json_at(even, path)) != 0;
			assert_int_equal(json_array_size(json_at(uneven, path)), slow);
			for (size_t n = 0; n < slow; n++)
				assert_true(number_at(uneven, text_of("%s.%zu.rank", path, n)) <
					    (double)slow);
		}
	}
	print_message("%zu false outliers in %zu trials\n", alarms, trials);
	assert_in_range(alarms, 0, trials / 20);
	assert_true(json_is_true(
		json_at(noisy_merge(&seed, 400, 10, 0.01, 1), "counts.0.across.perhaps_more")));
}

static const char *region_json(const char *name, int calls, uint64_t value)
{
	return text_of("{\"name\": \"%s\", \"calls\": %d, \"elapsed_ns\": 10, \"counts\": [%s]}",
		       name, calls, pair(exact_json("a", value), exact_json("b", 10)));
}

TEST(regions_merge_by_name)
{
	const char *folder = scratch_folder();
	for (size_t rank = 0; rank < 6; rank++) {
		const char *solve = region_json("main/solve", 3, rank == 4 ? 5000 : 1000);
		const char *regions = rank == 2 ? pair(region_json("io", 1, 7), solve) : solve;
		write_rank(folder, rank, pair(exact_json("a", 9000), exact_json("b", 90)),
			   text_of(RATIO ", \"regions\": [%s]", regions));
	}
	json_t *sum = merged(text_of("%s | tally merge --json -", folder));
	assert_string_equal(text_at(sum, "regions.0.name"), "main/solve");
	assert_int_equal(number_at(sum, "regions.0.calls"), 18);
	assert_int_equal(number_at(sum, "regions.0.counts.0.value"), 10000);
	assert_near(number_at(sum, "regions.0.metrics.0.value"), 10000.0 / 60, 1e-9);
	assert_int_equal(number_at(sum, "regions.0.counts.0.across.outliers.0.rank"), 4);
	assert_int_equal(number_at(sum, "regions.1.counts.0.value"), 7);
	assert_contains(shell("tally merge %s", folder).out, "Region io, in 1 of 6");
}

TEST(a_damaged_or_mismatched_file_is_named_and_refused)
{
	const char *folder = scratch_folder();
	const char *counts = pair(exact_json("a", 1000), estimate_json("b", 500, 9));
	const char *more = text_of(RATIO ", \"regions\": [%s]", region_json("r", 1, 1));
	const char *good = write_rank(folder, 0, counts, more);
	const char *other = write_rank(folder, 1, counts, more);
	const char *const cases[][2] = {
		{"d", "empty"},
		{"s/}$//", "cut short"},
		{"s/$/x/", "not JSON"},
		{"s/^/[/", "not a result"},
		{"s/: 1,/: 2,/", "format"},
		{"s/\"counts/\"samples/", "not a result of"},
		{"s/\"value\": 1000/\"value\": 1001/", "differs from"},
		{"s/\"value\": 1000/\"value\": null/", "missing"},
		{"s/\"value\": 1000/\"value\": \"1\"/", "not a number"},
		{"s/: 1000,/: -1000,/g", "negative"},
		{"s/: 1000,/: 1e30,/g", "out of range"},
		{"s/\"low\": 491/\"low\": 501/", "outside its interval"},
		{"s/exact/fine/", "no status"},
		{"s/exact/not-counted/", "nothing was counted"},
		{"s/\"a\"/\"c\"/g", "other events"},
		{"s/\"a\"/\"c\"/2", "other events than the whole run"},
		{"s/ukh/u/g", "modes"},
		{"s/\"unit\": \"/&J/", "unit"},
		{"s/ratio/share/", "other metrics"},
		{"s/e0 e1/e1 e0/", "another formula"},
		{"s/\"rank\": 1/\"rank\": 0/", "rank 0"},
		{"s/\"rank\"/\"runs\": 2, &/", "-r 2"},
		{"s/\"rank\"/\"job\": \"7\", &/", "another job"},
		{"s/\"rank\"/\"time_ns\": 5, &/", "intervals"},
	};
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		assert_refused(shell("sed '%s' %s >bad.json; tally merge %s bad.json", cases[i][0],
				     other, good),
			       "bad.json", cases[i][1]);
	assert_refused(shell("tally merge %s %s", good, good), good, "twice");
	assert_refused(
		shell("tally merge --json -o all.json %s; tally merge all.json %s", folder, other),
		"all.json", "twice");
	assert_refused(shell("sed 's/e0 e1/e0 e2/' %s | tally merge -", good), "standard input",
		       "names no reading");
}

TEST(any_wrong_byte_is_refused_or_leaves_the_total_right)
{
	uint64_t seed = 5;
	const char *folder = scratch_folder();
	for (size_t rank = 0; rank < 3; rank++)
		write_rank(folder, rank, pair(exact_json("a", 1234), exact_json("b", 5)), RATIO);
	const char *good = shell("tally merge --json %s", folder).out;
	for (int i = 0; i < 150; i++) {
		char *text = text_of("%s", good);
		text[random_below(&seed, strlen(text))] = "0179-e\"{[x"[random_below(&seed, 10)];
		struct outcome outcome =
			shell("tally merge --json %s", write_file(folder, "bad.txt", text));
		if (outcome.status)
			assert_refused(outcome, "bad.txt", "tally:");
		else
			assert_int_equal(number_at(parse_json(outcome.out), "counts.0.value"),
					 3 * 1234);
	}
}

TEST(a_file_as_an_editor_saves_it_is_read)
{
	const char *path = write_rank(scratch_folder(), 0, exact_json("a", 12), "");
	json_t *sum = output_of(shell("{ printf '\\357\\273\\277'; sed 's/, /,\\r\\n\\t/g' %s; } |"
				      "tally merge --json -",
				      path),
				0);
	assert_int_equal(number_at(sum, "counts.0.value"), 12);
}

TEST(missing_and_failed_ranks_are_told)
{
	const char *folder = scratch_folder();
	const char *first = write_rank(folder, 0, exact_json("a", 1), ", \"ranks\": 3");
	write_rank(folder, 2, exact_json("a", 1), ", \"ranks\": 3, \"exit_status\": 9");
	json_t *sum = merged(folder);
	assert_contains(notes_in(sum), "ranks are missing: 1 (1 of 3)");
	assert_contains(notes_in(sum), "rank 2 failed, with status 9");
	assert_int_equal(number_at(sum, "exit_status"), 9);
	const char *rest = write_rank(scratch_folder(), 1, exact_json("a", 1), ", \"ranks\": 3");
	assert_null(strstr(notes_in(merged(text_of("%s | tally merge --json - %s", folder, rest))),
			   "missing"));
	sum = output_of(
		shell("sed s/1000,.\\\"rank/7,\\\"rank/ %s | tally merge --json --mixed - %s",
		      first, first),
		0);
	assert_int_equal(number_at(sum, "counts.0.value"), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_are_exact_and_metrics_come_from_them),
		cmocka_unit_test(statuses_and_intervals_carry_through),
		cmocka_unit_test(merging_in_stages_changes_nothing),
		cmocka_unit_test(outliers_are_found_and_noise_is_not),
		cmocka_unit_test(regions_merge_by_name),
		cmocka_unit_test(a_damaged_or_mismatched_file_is_named_and_refused),
		cmocka_unit_test(any_wrong_byte_is_refused_or_leaves_the_total_right),
		cmocka_unit_test(a_file_as_an_editor_saves_it_is_read),
		cmocka_unit_test(missing_and_failed_ranks_are_told),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
