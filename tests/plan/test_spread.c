/* The interval of a scaled count, against runs whose true count is known. */
#include "base/util.h"
#include "count/spread.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>

enum {
	TICK_NS = 1000000,
	MOST_TICKS = 4096,
	MOST_RUNS = 8192
};

/* How a run is watched. */
struct watch {
	size_t ticks;
	size_t turn;   /* ticks for each turn */
	size_t groups; /* one turn in so many is seen */
	size_t slice;  /* ticks between two reads */
};

struct score {
	size_t runs, bounded, covered;
	double error;
	double half_widths[MOST_RUNS];
};

static void score_run(struct score *score, const uint64_t *counts, struct watch watch,
		      size_t offset)
{
	struct tl_spread spread = {0};
	double truth = 0, raw = 0, seen = 0;
	for (size_t start = 0; start < watch.ticks; start += watch.slice) {
		uint64_t count = 0, ticks = 0;
		size_t end = TL_MIN(start + watch.slice, watch.ticks);
		for (size_t i = start; i < end; i++) {
			bool on = i / watch.turn % watch.groups == offset;
			truth += (double)counts[i];
			count += on ? counts[i] : 0;
			ticks += on;
		}
		tl_spread_add(&spread, count, ticks * TICK_NS, (end - start) * TICK_NS);
		raw += (double)count;
		seen += (double)ticks;
	}
	if (truth == 0)
		return;
	double estimate = raw * (double)watch.ticks / seen, below, above;
	score->runs++;
	score->error += fabs(estimate - truth) / truth;
	if (!tl_spread_margins(&spread, &below, &above))
		return;
	assert_true(below >= 0 && above >= 0 && estimate - below >= raw * (1 - 1e-9));
	assert_true(score->bounded < MOST_RUNS);
	score->half_widths[score->bounded++] = (below + above) / 2 / truth;
	score->covered += estimate - below <= truth && truth <= estimate + above;
}

static int compare_reals(const void *a, const void *b)
{
	return TL_COMPARE(*(const double *)a, *(const double *)b);
}

/* All in percent. */
struct figures {
	double error, bounded, coverage, half_width;
};

static struct figures report(const char *name, struct score *score)
{
	qsort(score->half_widths, score->bounded, sizeof(double), compare_reals);
	struct figures figures = {
		.error = 100 * score->error / (double)score->runs,
		.bounded = 100.0 * (double)score->bounded / (double)score->runs,
		.coverage = 100.0 * (double)score->covered / (double)score->bounded,
		.half_width = 100 * score->half_widths[score->bounded / 2],
	};
	print_message("%-34s %zu runs: error %.2f%%, bounded %.1f%%, coverage %.1f%%, "
		      "half-width %.2f%%\n",
		      name, score->runs, figures.error, figures.bounded, figures.coverage,
		      figures.half_width);
	return figures;
}

enum {
	WINDOW = 240,
	MOST_EVENTS = 6
};

/* A row holds `events` columns for each CPU. */
static void replay(struct score *score, const char *name, size_t events)
{
	const char *path = shared_data(text_of("traces/phase-traces-GPL/%s.csv.gz", name));
	FILE *trace = popen(text_of("gzip -dc '%s'", path), "r");
	assert_non_null(trace);
	uint64_t window[MOST_EVENTS][WINDOW] = {0};
	char line[2048];
	for (size_t row = 0; fgets(line, sizeof(line), trace);) {
		if (line[0] < '0' || line[0] > '9')
			continue;
		size_t column = 0;
		for (char *rest = line, *cell; (cell = strsep(&rest, ","));)
			window[column++ % events][row] += (uint64_t)strtod(cell, NULL);
		if (++row < WINDOW)
			continue;
		for (size_t i = 0; i < events * 4; i++)
			score_run(score, window[i / 4], (struct watch){WINDOW, 1, 4, 1}, i % 4);
		memset(window, 0, sizeof(window));
		row = 0;
	}
	assert_int_equal(pclose(trace), 0);
}

TEST(traces_of_real_programs_are_covered)
{
	static const char *const names[] = {"set104_600.perlbench_s2", "set104_625.x264_s0",
					    "set106_blackscholes",     "set106_bodytrack",
					    "set106_canneal",          "set106_vips"};
	static struct score score;
	for (size_t i = 0; i < TL_LENGTH(names); i++)
		replay(&score, names[i], 6);
	replay(&score, "x86_homogeneous_3GHz_520_0", 4);
	struct figures figures = report("traces", &score);
	assert_true(figures.error < 0.825);
	assert_true(figures.bounded > 99);
	assert_true(figures.coverage >= 93);
	assert_true(figures.half_width < 1);
}

typedef void program(uint64_t *counts, size_t ticks, uint64_t *seed);

static void steady(uint64_t *counts, size_t ticks, uint64_t *seed)
{
	for (size_t i = 0; i < ticks; i++)
		counts[i] = 9000 + random_below(seed, 2000);
}

/* A burst of 1 to 3 ticks at 5 to 50 times the usual rate, every 20 ticks or so. */
static void bursty(uint64_t *counts, size_t ticks, uint64_t *seed)
{
	steady(counts, ticks, seed);
	for (size_t i = 0; i < ticks; i++) {
		if (random_below(seed, 20))
			continue;
		uint64_t height = 5 + random_below(seed, 46);
		for (size_t left = 1 + random_below(seed, 3); left > 0 && i < ticks; left--)
			counts[i++] *= height;
	}
}

/* A square wave whose period is anywhere from 2 to 60 ticks, and seldom a whole number. */
static void periodic(uint64_t *counts, size_t ticks, uint64_t *seed)
{
	uint64_t period = 2000 + random_below(seed, 58000), start = random_below(seed, period);
	uint64_t high = period * (10 + random_below(seed, 80)) / 100;
	steady(counts, ticks, seed);
	for (size_t i = 0; i < ticks; i++)
		for (size_t part = 0; part < 1000; part += 100)
			counts[i] += (start + i * 1000 + part) % period < high ? 10000 : 0;
}

/* About five phases, with rates up to a hundred times apart. */
static void phased(uint64_t *counts, size_t ticks, uint64_t *seed)
{
	steady(counts, ticks, seed);
	for (size_t i = 0, height = 0; i < ticks; i++) {
		if (height == 0 || random_below(seed, ticks) < 4)
			height = 1 + random_below(seed, 100);
		counts[i] *= height;
	}
}

/* Single events, one in 10 ticks. */
static void sparse(uint64_t *counts, size_t ticks, uint64_t *seed)
{
	for (size_t i = 0; i < ticks; i++)
		counts[i] = random_below(seed, 10) == 0;
}

/* A perfectly even loop after up to 2 ticks of start-up, which most groups never see. */
static void late(uint64_t *counts, size_t ticks, uint64_t *seed)
{
	size_t start = random_below(seed, 3);
	for (size_t i = 0; i < ticks; i++)
		counts[i] = i < start ? 0 : 10000;
}

static void check_program(const char *name, program *run)
{
	static const struct watch watches[] = {
		{960, 4, 4, 4},  {960, 4, 2, 1}, {960, 4, 3, 7}, {1920, 4, 3, 40},
		{1920, 4, 8, 4}, {160, 4, 2, 4}, {192, 4, 4, 4},
	};
	for (const struct watch *watch = watches; watch < watches + TL_LENGTH(watches); watch++) {
		static struct score score;
		score = (struct score){0};
		uint64_t seed = 1, counts[MOST_TICKS];
		for (size_t i = 0; i < 1000; i++) {
			run(counts, watch->ticks, &seed);
			score_run(&score, counts, *watch, i % watch->groups);
		}
		struct figures figures = report(text_of("%s %zu ticks, 1 in %zu, by %zu", name,
							watch->ticks, watch->groups, watch->slice),
						&score);
		assert_true(figures.bounded > 95);
		/* A known shortfall: a dozen visits often miss every burst. */
		bool shortest = watch->ticks / watch->turn / watch->groups < 20;
		assert_true(figures.coverage >= (shortest ? 85 : 93));
	}
}

TEST(synthetic_programs_are_covered)
{
	check_program("steady", steady);
	check_program("bursty", bursty);
	check_program("periodic", periodic);
	check_program("phased", phased);
	check_program("sparse", sparse);
	check_program("late", late);
}

/* Adds `times` visits of 1 tick, each followed by `gap` unseen ticks. */
static void visit(struct tl_spread *spread, size_t times, uint64_t count, uint64_t gap)
{
	for (size_t i = 0; i < times; i++) {
		tl_spread_add(spread, count, TICK_NS, TICK_NS);
		tl_spread_add(spread, 0, 0, gap * TICK_NS);
	}
}

static bool is_bounded(const struct tl_spread *spread)
{
	double below, above;
	return tl_spread_margins(spread, &below, &above);
}

TEST(thin_evidence_gives_no_interval)
{
	struct tl_spread few = {0}, nothing_seen = {0}, one_stay = {0}, long_gap = {0};
	assert_false(is_bounded(&few));
	visit(&few, 11, 100, 1);
	assert_false(is_bounded(&few));
	visit(&few, 1, 100, 1);
	assert_true(is_bounded(&few));

	visit(&nothing_seen, 100, 0, 1);
	assert_false(is_bounded(&nothing_seen));

	visit(&one_stay, 100, 100, 0);
	visit(&one_stay, 1, 100, 10);
	assert_false(is_bounded(&one_stay));

	visit(&long_gap, 100, 100, 1);
	visit(&long_gap, 1, 100, 100);
	assert_false(is_bounded(&long_gap));
}

TEST(a_year_of_cycles_keeps_its_precision)
{
	const uint64_t slice_ns = 30ULL * 1000 * 1000 * 1000, slices = 1000000;
	struct tl_spread spread = {0};
	for (size_t i = 0; i < slices; i++)
		tl_spread_add(&spread, 3 * slice_ns / 2, slice_ns / 2, slice_ns);
	double below, above, truth = 3.0 * (double)(slice_ns * slices);
	assert_true(tl_spread_margins(&spread, &below, &above));
	assert_true(below > 0 && above > 0 && below + above < truth * 1e-5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(traces_of_real_programs_are_covered),
		cmocka_unit_test(synthetic_programs_are_covered),
		cmocka_unit_test(thin_evidence_gives_no_interval),
		cmocka_unit_test(a_year_of_cycles_keeps_its_precision),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
