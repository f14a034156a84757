#include "support/metrics.h"
#include "support/snapshot.h"

#include <math.h>

static struct rig *with_metrics(const char *names)
{
	struct rig *rig = rig_new(snapshot_ice_lake(), NULL);
	assert_ok(tally_metrics_add(rig->metrics, names, NULL));
	return rig;
}

static struct rig *with_events(const char *snapshot, const char *specs)
{
	struct rig *rig = rig_new(snapshot, NULL);
	assert_ok(tally_events_add(rig->events, specs, NULL));
	assert_ok(tally_metrics_add_implied(rig->metrics));
	return rig;
}

static struct tally_reading estimate(uint64_t value, uint64_t half_width)
{
	struct tally_reading reading = exact_reading(value);
	reading.status = TALLY_ESTIMATE;
	reading.bounded = half_width;
	reading.low = value - half_width;
	reading.high = value + half_width;
	reading.raw /= 2;
	reading.running_ns /= 2;
	return reading;
}

static struct tally_reading raw(uint64_t value, uint64_t running_ns)
{
	struct tally_reading reading = exact_reading(value);
	reading.status = TALLY_RAW;
	reading.running_ns = running_ns;
	return reading;
}

static struct tally_reading in_modes(uint64_t value, uint16_t modes)
{
	struct tally_reading reading = exact_reading(value);
	reading.modes = modes;
	return reading;
}

static struct tally_metric_result ipc_of(struct tally_reading instructions,
					 struct tally_reading cycles)
{
	struct rig *rig = with_metrics("ipc");
	rig_set(rig, "instructions", instructions);
	rig_set(rig, "cycles", cycles);
	return rig_result(rig, "ipc");
}

static void assert_no_value(struct tally_metric_result result, enum tally_status status,
			    const char *why)
{
	assert_true(isnan(result.value) && isnan(result.low) && isnan(result.high));
	assert_int_equal(result.status, status);
	assert_contains(result.why, why);
}

TEST(a_metric_takes_the_worst_status)
{
	struct tally_metric_result result = ipc_of(exact_reading(300), exact_reading(100));
	assert_true(result.status == TALLY_EXACT && result.value == 3 && isnan(result.low));
	assert_null(result.why);
	result = ipc_of(estimate(300, 30), estimate(100, 10));
	assert_true(result.status == TALLY_ESTIMATE && result.value == 3);
	assert_near(result.low, 270.0 / 110, 1e-12);
	assert_near(result.high, 330.0 / 90, 1e-12);
	struct tally_reading none = {.status = TALLY_NOT_COUNTED};
	assert_no_value(ipc_of(none, estimate(100, 1)), TALLY_NOT_COUNTED, "never counted");
	assert_no_value(ipc_of(none, (struct tally_reading){.status = TALLY_UNSUPPORTED}),
			TALLY_UNSUPPORTED, "lacks");
	assert_no_value(ipc_of(exact_reading(5), exact_reading(0)), TALLY_EXACT, "by zero");
}

TEST(an_interval_needs_bounds_on_every_estimate_and_a_divisor_clear_of_zero)
{
	struct tally_metric_result result = ipc_of(estimate(300, 0), estimate(100, 10));
	assert_true(result.value == 3 && isnan(result.low) && isnan(result.high));
	result = ipc_of(estimate(300, 1), estimate(100, 100));
	assert_true(result.value == 3 && isnan(result.low) && isnan(result.high));
}

static double normal(uint64_t *seed)
{
	double sum = -6;
	for (int i = 0; i < 12; i++)
		sum += (double)random_below(seed, 1000000) / 1e6;
	return sum;
}

TEST(intervals_cover_the_truth_whatever_the_correlation)
{
	struct rig *rig = with_metrics("ipc");
	uint64_t seed = 7;
	for (int tenths = -10; tenths <= 10; tenths += 5) {
		double correlation = tenths / 10.0;
		int covered = 0;
		for (int round = 0; round < 10000; round++) {
			double x = normal(&seed), own = sqrt(1 - correlation * correlation);
			double y = correlation * x + own * normal(&seed);
			rig_set(rig, "instructions", estimate((uint64_t)(2e6 + 4e4 * x), 78400));
			rig_set(rig, "cycles", estimate((uint64_t)(1e6 + 2e4 * y), 39200));
			struct tally_metric_result result = rig_result(rig, "ipc");
			covered += result.low <= 2 && 2 <= result.high;
		}
		assert_in_range(covered, 9430, 10000);
	}
}

TEST(raw_counts_are_compared_only_over_the_same_time)
{
	struct tally_metric_result result = ipc_of(raw(30, 1000), raw(10, 1000));
	assert_true(result.status == TALLY_RAW && result.value == 3);
	assert_no_value(ipc_of(raw(30, 1000), exact_reading(9999)), TALLY_RAW, "same time");
	assert_no_value(ipc_of(raw(30, 1000), raw(20, 2000)), TALLY_RAW, "same time");
}

TEST(unlike_modes_give_no_value)
{
	const struct tally_reading user = in_modes(10, TALLY_MODE_USER);
	assert_near(ipc_of(user, user).value, 1, 0);
	assert_no_value(ipc_of(user, exact_reading(10)), TALLY_EXACT, "modes");

	struct rig *rig = with_metrics("frequency");
	assert_ok(rig_add_text(rig, "[user_share]\nformula: cycles:u / cycles\n"));
	rig_set(rig, "task-clock", exact_reading(10));
	rig_set(rig, "cycles:u", user);
	rig_set(rig, "cycles", exact_reading(40));
	assert_near(rig_result(rig, "frequency").value, 4, 1e-9);
	assert_near(rig_result(rig, "user_share").value, 0.25, 0);
	/* As an ordinary user gets it. */
	rig_set(rig, "cycles", user);
	assert_no_value(rig_result(rig, "frequency"), TALLY_EXACT, "kernel mode");
	assert_no_value(rig_result(rig, "user_share"), TALLY_EXACT, "modes");
}

static const char *implied(const char *snapshot, const char *specs)
{
	struct rig *rig = with_events(snapshot, specs);
	const char *text = "";
	const struct tally_metric *metric;
	for (size_t i = 0; (metric = tally_metrics_get(rig->metrics, i)); i++)
		text = text_of("%s%zu:%s ", text, metric->beside, metric->name);
	return text;
}

TEST(the_usual_ratios_are_implied)
{
	struct rig *rig =
		with_events(snapshot_ice_lake(),
			    "task-clock,faults,cpu-cycles,instructions,branches,branch-misses");
	const uint64_t counts[] = {1000000000, 500, 3000000000, 4500000000, 1000, 25};
	const double ratios[] = {0.5, 500, 3, 1.5, 1000, 2.5};
	for (size_t i = 0; i < 6; i++)
		rig->readings[i] = exact_reading(counts[i]);
	assert_ok(tally_metrics_add_implied(rig->metrics));
	assert_int_equal(tally_metrics_count(rig->metrics), 6);
	assert_int_equal(tally_events_count(rig->events), 6);
	for (size_t i = 0; i < 6; i++) {
		assert_int_equal(tally_metrics_get(rig->metrics, i)->beside, i);
		assert_near(tally_metrics_evaluate(rig->metrics, i, rig->readings, RIG_NS).value,
			    ratios[i], 1e-9);
	}
}

TEST(no_ratio_is_implied_across_modes_or_cpus)
{
	const char *hybrid = snapshot_alder_lake();
	assert_string_equal(implied(hybrid, "instructions:u,cycles:k"), "");
	assert_string_equal(implied(hybrid, "instructions:u,cycles"), "");
	assert_string_equal(implied(hybrid, "instructions@0-3,cycles"), "");
	assert_string_equal(implied(hybrid, "cpu_core/instructions/,cpu_atom/cycles/"), "");
	assert_string_equal(implied(hybrid, "cpu_core/cycles/,task-clock"), "1:cpus_utilised ");
	assert_string_equal(implied(hybrid, "cpu_atom/instructions/,cpu_atom/cycles/"), "0:ipc ");
	assert_string_equal(implied(hybrid, "instructions,cpu_core/cycles,cmask=2/"), "");
	assert_string_equal(implied(hybrid, "cycles:u,cpu-clock"),
			    "0:cycles:u_rate 1:cpus_utilised ");
}

TEST(an_implied_ratio_prefers_its_own_group)
{
	struct rig *rig = with_events(snapshot_ice_lake(), "cycles,{instructions,cycles}");
	rig->readings[0] = exact_reading(1);
	rig->readings[1] = exact_reading(6);
	rig->readings[2] = exact_reading(3);
	assert_near(rig_result(rig, "ipc").value, 2, 0);
}

TEST(a_rate_that_user_mode_cannot_see_has_no_value)
{
	struct rig *rig = with_events(snapshot_ice_lake(), "task-clock,cs");
	rig->readings[0] = in_modes(1000, TALLY_MODE_USER);
	rig->readings[1] = in_modes(0, TALLY_MODE_USER);
	assert_no_value(rig_result(rig, "cs_rate"), TALLY_EXACT, "kernel mode");
}

TEST(a_metric_is_split_only_where_core_types_differ)
{
	struct rig *rig = rig_new(snapshot_rk3399(), NULL);
	assert_ok(tally_metrics_add(rig->metrics, "ipc", NULL));
	assert_ok(rig_add_text(rig, "[kept]\nformula: instructions / inst_spec\n"));
	assert_string_equal(rig_specs(rig), "instructions cycles instructions@4-5 inst_spec@4-5 ");
	assert_null(tally_metrics_get(rig->metrics, 0)->core_type);
	assert_string_equal(tally_metrics_get(rig->metrics, 1)->core_type, "Cortex-A72");
	assert_contains(rig_notes(rig), "'kept' is left out for Cortex-A53");
	assert_no_value(rig_result(rig, "kept"), TALLY_EXACT, "did not run");

	assert_ok(rig_add_text(rig, "[big]\nformula: 'cycles@4-5' / cycles\n"));
	assert_contains(rig_notes(rig), "'big' mixes cycles@4-5 and cycles");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_metric_takes_the_worst_status),
		cmocka_unit_test(
			an_interval_needs_bounds_on_every_estimate_and_a_divisor_clear_of_zero),
		cmocka_unit_test(intervals_cover_the_truth_whatever_the_correlation),
		cmocka_unit_test(raw_counts_are_compared_only_over_the_same_time),
		cmocka_unit_test(unlike_modes_give_no_value),
		cmocka_unit_test(the_usual_ratios_are_implied),
		cmocka_unit_test(no_ratio_is_implied_across_modes_or_cpus),
		cmocka_unit_test(an_implied_ratio_prefers_its_own_group),
		cmocka_unit_test(a_rate_that_user_mode_cannot_see_has_no_value),
		cmocka_unit_test(a_metric_is_split_only_where_core_types_differ),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
