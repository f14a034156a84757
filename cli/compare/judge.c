/*
 * Welch's test says whether two means differ, and Fieller's interval by what share. Both use one
 * critical value, with Bonferroni's correction, so a verdict never contradicts its interval.
 */
#include "common/student.h"
#include "compare/comparison.h"

#include <math.h>

#define NORMAL_95 1.96

struct mean {
	double value, variance, freedom;
};

static double squared(double number)
{
	return number * number;
}

/* A single run is taken to vary as the other side's runs do. */
static struct mean mean_of(const struct measure *measure, const struct measure *other)
{
	const struct variation *spread =
		&(measure->variation.runs > 1 ? measure : other)->variation;
	double runs = (double)measure->variation.runs, freedom = (double)(spread->runs - 1);
	/* A few runs may agree only because values come in steps. */
	double of_one_run = spread->squares / freedom + squared(measure->step) / 12;
	/* Multiplexing may err alike in every run, so more runs do not shrink its share. */
	double of_estimates = squared(measure->margins / runs / NORMAL_95);
	double of_digits = squared(measure->variation.mean * 1e-13);
	return (struct mean){measure->variation.mean, of_one_run / runs + of_estimates + of_digits,
			     freedom};
}

static double freedom_of(struct mean a, struct mean b)
{
	double sum = a.variance + b.variance;
	if (sum == 0)
		return 1;
	return 1 / (squared(a.variance / sum) / a.freedom + squared(b.variance / sum) / b.freedom);
}

static const char *why_unknown(const struct measure *before, const struct measure *after)
{
	if (before->why || after->why)
		return before->why ? before->why : after->why;
	if (before->status == TALLY_RAW || after->status == TALLY_RAW)
		return "raw counts cover only a part of each run";
	if (before->variation.runs < 2 && after->variation.runs < 2)
		return "single runs show no spread";
	return NULL;
}

static double percent_of(struct mean a, double ratio)
{
	return 100 * (a.value < 0 ? 1 - ratio : ratio - 1) + 0.0;
}

/* There is none if the first mean may be zero. */
static void set_interval(struct change *change, struct mean a, struct mean b, double critical)
{
	double doubt = squared(critical) * a.variance / squared(a.value);
	if (!(doubt < 1))
		return;
	double ratio = b.value / a.value;
	double reach = critical / fabs(a.value) *
		       __builtin_sqrt(b.variance * (1 - doubt) + squared(ratio) * a.variance);
	double one = percent_of(a, (ratio - reach) / (1 - doubt));
	double other = percent_of(a, (ratio + reach) / (1 - doubt));
	change->low = one < other ? one : other;
	change->high = one < other ? other : one;
}

static bool surely_above(struct mean a, struct mean b, double factor, double critical)
{
	return b.value - factor * a.value >
	       critical * __builtin_sqrt(b.variance + squared(factor) * a.variance);
}

static struct change judge(const struct measure *before, const struct measure *after, double risk,
			   double limit)
{
	struct change change = {NAN, NAN, NAN, .why = why_unknown(before, after)};
	change.status = before->status > after->status ? before->status : after->status;
	struct mean a = {.value = before->variation.mean}, b;
	if (!before->why && !after->why && change.status < TALLY_RAW && a.value != 0)
		change.percent = percent_of(a, after->variation.mean / a.value);
	if (change.why)
		return change;
	a = mean_of(before, after);
	b = mean_of(after, before);
	bool one_spread = before->variation.runs < 2 || after->variation.runs < 2;
	double critical = student_critical(risk, one_spread ? a.freedom : freedom_of(a, b));
	set_interval(&change, a, b, critical);
	if (after->kind != MEASURE_METRIC && change.low < -100)
		change.low = -100;
	change.verdict = surely_above(a, b, 1, critical)   ? VERDICT_HIGHER
			 : surely_above(b, a, 1, critical) ? VERDICT_LOWER
							   : VERDICT_UNCLEAR;
	change.fails = after->gated && change.verdict == VERDICT_HIGHER &&
		       surely_above(a, b, 1 + (a.value < 0 ? -limit : limit) / 100, critical);
	return change;
}

void comparison_judge(struct comparison *comparison)
{
	const struct subject *base = comparison->subjects, *end = base + comparison->subject_count;
	size_t tests = 0;
	for (const struct subject *subject = base + 1; subject < end; subject++)
		for (size_t i = 0; i < base->measure_count; i++)
			tests += !why_unknown(&base->measures[i], &subject->measures[i]);
	double risk = (1 - CONFIDENCE) / (double)(tests ? tests : 1);
	for (const struct subject *subject = base + 1; subject < end; subject++)
		for (size_t i = 0; i < base->measure_count; i++)
			subject->measures[i].change =
				judge(&base->measures[i], &subject->measures[i], risk,
				      comparison->fail_above);
}
