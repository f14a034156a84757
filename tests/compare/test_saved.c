/* The statistics of `tally compare`, on made-up results whose truth is known. */
#include "support/metrics.h"
#include "support/saved.h"

#include <math.h>
#include <stdio.h>

enum {
	TRIALS = 200
};

/* Writes a run for each value, all with the same time. */
static const char *runs_of(const uint64_t *values, size_t count)
{
	const char *text = "";
	for (size_t i = 0; i < count; i++)
		text = text_of("%s%s", text, result_json(exact_json("n", values[i]), 1000, ""));
	return write_file(scratch_folder(), "runs.json", text);
}
#define RUNS(...) \
	runs_of((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static const char *repeated(const char *counts, int runs)
{
	const char *text = "";
	while (runs--)
		text = text_of("%s%s", text, result_json(counts, 1000, ""));
	return write_file(scratch_folder(), "runs.json", text);
}

/* Skewed times, rare events, two modes and stalls: what real runs have, and a t test dislikes. */
static void write_noisy(FILE *out, uint64_t *seed, int runs, double factor)
{
	while (runs--) {
		double stall = random_below(seed, 20) ? 1 : 5;
		const char *counts = text_of(
			"%s, %s, %s, %s, %s",
			exact_json("faults", (uint64_t)(factor * 2000 + 2 * normal_noise(seed))),
			exact_json("instructions",
				   (uint64_t)(factor * 1e9 + 3e6 * normal_noise(seed))),
			exact_json("cycles", (uint64_t)(1e9 * exp(0.1 * normal_noise(seed)))),
			exact_json("migrations", random_below(seed, 4) == 0),
			exact_json("misses", 5000 + 3000 * random_below(seed, 2)));
		fputs(result_json(counts, (uint64_t)(stall * 1e7 * exp(0.3 * normal_noise(seed))),
				  ""),
		      out);
	}
}

static json_t *noisy_trial(uint64_t *seed, int runs, double factor)
{
	const char *paths[2];
	for (int i = 0; i < 2; i++) {
		FILE *out = fopen(paths[i] = write_file(scratch_folder(), "runs.json", ""), "w");
		assert_non_null(out);
		write_noisy(out, seed, runs, i ? factor : 1);
		fclose(out);
	}
	return output_of(shell("tally compare --json %s %s", paths[0], paths[1]), 0);
}

TEST(equal_sources_rarely_raise_an_alarm)
{
	uint64_t seed = 1;
	for (int runs = 5; runs <= 10; runs += 5) {
		int alarms = 0;
		for (int i = 0; i < TRIALS; i++)
			alarms += has_alarm(noisy_trial(&seed, runs, 1));
		print_message("%d runs: %d false alarms in %d trials\n", runs, alarms, TRIALS);
		assert_in_range(alarms, 0, TRIALS / 40);
	}
}

TEST(two_percent_more_is_always_found_and_the_interval_holds_it)
{
	uint64_t seed = 2;
	int misses = 0;
	for (int i = 0; i < TRIALS; i++) {
		json_t *comparison = noisy_trial(&seed, 10, 1.02);
		json_t *instructions = measure_in(comparison, 1, "instructions");
		assert_string_equal(text_at(instructions, "change.verdict"), "higher");
		assert_string_equal(text_at(measure_in(comparison, 1, "faults"), "change.verdict"),
				    "higher");
		misses += number_at(instructions, "change.low") > 2 ||
			  number_at(instructions, "change.high") < 2;
	}
	assert_in_range(misses, 0, TRIALS / 100);
}

/* Two measures share 1%, and tables give t = 5.598 for 0.5% with four degrees of freedom. */
TEST(the_interval_ends_where_students_t_does)
{
	json_t *comparison =
		output_of(shell("tally compare --json %s %s", RUNS(99000, 100000, 101000),
				RUNS(119000, 120000, 121000)),
			  0);
	json_t *change = json_at(measure_in(comparison, 1, "n"), "change");
	assert_near(number_at(change, "percent"), 20, 1e-9);
	for (int end = 0; end < 2; end++) {
		double ratio = 1 + number_at(change, end ? "high" : "low") / 100;
		double t = (120000 - ratio * 100000) / sqrt(1e6 / 3 * (1 + ratio * ratio));
		assert_near(t, end ? -5.598 : 5.598, 0.001);
	}
}

TEST(the_gate_fails_only_on_a_sure_rise_above_its_limit)
{
	const char *base = RUNS(1000, 1001, 999, 1000), *more = RUNS(1100, 1101, 1099, 1100);
	assert_int_equal(shell("tally compare --fail-above 9%% %s %s", base, more).status, 1);
	assert_int_equal(shell("tally compare --fail-above 9.9 %s %s", base, more).status, 0);
	assert_int_equal(shell("tally compare --fail-above 0 %s %s", more, base).status, 0);
	assert_int_equal(shell("tally compare %s %s", base, more).status, 0);
	assert_int_equal(shell("tally compare --fail-above 1 --gate time %s %s", base, more).status,
			 0);
	assert_int_equal(
		shell("tally compare --fail-above 1 %s %s", base, RUNS(900, 2000, 1500)).status, 0);
	assert_int_equal(shell("tally compare --fail-above 50 %s %s", RUNS(0, 0, 0), base).status,
			 1);
	assert_refused(shell("tally compare --fail-above 1 --gate m %s %s", base, more),
		       "no measure called 'm'", "time, n");
	assert_refused(shell("tally compare --fail-above -1 %s %s", base, more), "--fail-above",
		       "-1");
}

TEST(single_runs_get_a_change_but_no_verdict)
{
	const char *one = RUNS(1000), *other = RUNS(2000);
	json_t *measure =
		measure_in(output_of(shell("tally compare --json %s %s", one, other), 0), 1, "n");
	assert_near(number_at(measure, "change.percent"), 100, 0);
	assert_string_equal(text_at(measure, "change.verdict"), "unknown");
	struct outcome gate = shell("tally compare --fail-above 1 %s %s", one, other);
	assert_int_equal(gate.status, 125);
	assert_contains(gate.err, "single runs show no spread");
	assert_int_equal(
		shell("tally compare --fail-above 1 %s %s", RUNS(999, 1000, 1001), other).status,
		1);
}

TEST(statuses_and_intervals_carry_through)
{
	const char *base = repeated(exact_json("n", 10000), 5);
	const struct {
		const char *count, *status, *verdict;
	} cases[] = {
		{estimate_json("n", 10500, 10), "estimate", "higher"},
		{estimate_json("n", 10500, 1000), "estimate", "unclear"},
		{partial_json("n", "raw"), "raw", "unknown"},
		{partial_json("n", "not-counted"), "not-counted", "unknown"},
	};
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		const char *other = repeated(cases[i].count, 5);
		json_t *measure = measure_in(
			output_of(shell("tally compare --json %s %s | tally compare --json -", base,
					other),
				  0),
			1, "n");
		assert_string_equal(text_at(measure, "change.status"), cases[i].status);
		assert_string_equal(text_at(measure, "change.verdict"), cases[i].verdict);
		if (i < 2)
			continue;
		assert_true(json_is_null(json_at(measure, "change.percent")));
		assert_int_equal(shell("tally compare --fail-above 1 %s %s", base, other).status,
				 125);
	}
}

TEST(results_that_do_not_match_are_refused_by_name)
{
	const char *base = RUNS(1, 2), *other = repeated(exact_json("m", 1), 2);
	const char *both = repeated(text_of("%s, %s", exact_json("m", 1), exact_json("n", 1)), 2);
	assert_refused(shell("tally compare %s %s", base, other), other, "lacks m");
	assert_refused(shell("tally compare %s %s", base, both), base, "lacks m");
	assert_int_equal(shell("tally compare -e n %s %s", both, base).status, 0);
	assert_refused(shell("sed s/ukh/u/ %s >u.json; tally compare %s u.json", base, base),
		       "u.json", "modes");
	assert_refused(shell("cat %s %s >2.json; tally compare %s 2.json", base, both, base),
		       "2.json, result 3", "other events");
	assert_refused(
		shell("tally stat --json -o f.json -e faults false; tally compare f.json f.json"),
		"f.json", "failed");
	assert_refused(shell("head -c 90 %s >cut.json; tally compare %s cut.json", base, base),
		       "cut.json", "cut short");
	assert_refused(shell("tally compare %s gone.json", base), "gone.json", "No such file");
}

TEST(text_from_files_stays_text)
{
	const char *path = repeated(exact_json("a|<b>*\\u001b[2J", 5), 2);
	assert_contains(shell("tally compare --markdown %s %s", path, path).out,
			"| a\\|\\<b\\>\\*\\x1b\\[2J | 5 ");
	assert_contains(shell("tally compare %s %s", path, path).out, "a|<b>*\\x1b[2J");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_sources_rarely_raise_an_alarm),
		cmocka_unit_test(two_percent_more_is_always_found_and_the_interval_holds_it),
		cmocka_unit_test(the_interval_ends_where_students_t_does),
		cmocka_unit_test(the_gate_fails_only_on_a_sure_rise_above_its_limit),
		cmocka_unit_test(single_runs_get_a_change_but_no_verdict),
		cmocka_unit_test(statuses_and_intervals_carry_through),
		cmocka_unit_test(results_that_do_not_match_are_refused_by_name),
		cmocka_unit_test(text_from_files_stays_text),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
