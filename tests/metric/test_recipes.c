#include "support/metrics.h"
#include "support/snapshot.h"

#include <math.h>

static void assert_same(double one, double other)
{
	assert_true(one == other || (isnan(one) && isnan(other)));
}

static struct tally_reading random_reading(uint64_t *seed)
{
	struct tally_reading reading = exact_reading(random_below(seed, 1000000));
	if (random_below(seed, 20) == 0)
		reading.modes = TALLY_MODE_USER;
	if (random_below(seed, 4))
		return reading;
	reading.status = random_below(seed, 5) ? TALLY_ESTIMATE : TALLY_RAW;
	reading.bounded = reading.status == TALLY_ESTIMATE && random_below(seed, 5);
	reading.low = reading.value - reading.value / 50;
	reading.high = reading.value + reading.value / 50;
	return reading;
}

TEST(a_recipe_gives_what_its_metric_does)
{
	uint64_t seed = 1;
	struct rig *rig = rig_new(snapshot_ice_lake(), NULL);
	assert_ok(tally_metrics_add(rig->metrics, "ipc,frequency,cpus_utilised,topdown", NULL));
	assert_ok(rig_add_text(rig,
			       "[all]\nformula: min(cycles:u, 1/3) - max(cycles, 1e5) if "
			       "cycles < 5e5 and faults >= 1e5 or faults == 7 else -faults\n"));
	size_t count = tally_events_count(rig->events);
	for (int trial = 0; trial < 200; trial++) {
		for (size_t i = 0; i < count; i++)
			rig->readings[i] = random_reading(&seed);
		for (size_t i = 0; i < tally_metrics_count(rig->metrics); i++) {
			char *recipe;
			struct tally_metric_result saved,
				own = tally_metrics_evaluate(rig->metrics, i, rig->readings,
							     RIG_NS);
			assert_ok(tally_metrics_recipe(rig->metrics, i, &recipe));
			assert_ok(tally_recipe_evaluate(recipe, rig->readings, count, RIG_NS,
							&saved));
			free(recipe);
			assert_int_equal(saved.status, own.status);
			assert_ptr_equal(saved.why, own.why);
			assert_same(saved.value, own.value);
			assert_same(saved.low, own.low);
			assert_same(saved.high, own.high);
		}
	}
}

TEST(a_bad_recipe_is_an_error)
{
	const char *deep = "1";
	for (int i = 0; i < 600; i++)
		deep = text_of("%s 1", deep);
	const char *const cases[][2] = {{"", "means nothing"},
					{"e0 x", "means nothing"},
					{"e1", "names no reading"},
					{"e0 +", "lacks an argument"},
					{"1 2 if", "lacks an argument"},
					{"e0 e0", "2 values"},
					{deep, "too deeply"}};
	struct tally_reading reading = exact_reading(1);
	struct tally_metric_result result;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		assert_error(tally_recipe_evaluate(cases[i][0], &reading, 1, 1, &result),
			     TALLY_ERROR_SYNTAX, cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_recipe_gives_what_its_metric_does),
		cmocka_unit_test(a_bad_recipe_is_an_error),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
