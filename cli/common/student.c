/*
 * With t = sqrt(n) * 2u / (1 - u^2), the density becomes a smooth rational function of u in [0, 1],
 * which Simpson's rule integrates well.
 */
#include "common/student.h"

enum {
	MAX_FREEDOM = 1000,
	STEPS = 512,
	HALVINGS = 44
};

static int whole(double freedom)
{
	return freedom >= MAX_FREEDOM ? MAX_FREEDOM : freedom >= 1 ? (int)(freedom + 1e-9) : 1;
}

static double area_above(double from, int freedom)
{
	double step = (1 - from) / STEPS, sum = 0;
	for (int i = 0; i <= STEPS; i++) {
		double u = from + i * step, weight = i == 0 || i == STEPS ? 1 : i % 2 ? 4 : 2;
		sum += weight * __builtin_powi((1 - u * u) / (1 + u * u), freedom - 1) /
		       (1 + u * u);
	}
	return sum * step / 3;
}

double student_tails(double t, double freedom)
{
	int n = whole(freedom);
	double u = t / (__builtin_sqrt(n) + __builtin_sqrt(n + t * t));
	return area_above(u, n) / area_above(0, n);
}

double student_critical(double chance, double freedom)
{
	int n = whole(freedom);
	double wanted = chance * area_above(0, n), low = 0, high = 1;
	for (int i = 0; i < HALVINGS; i++) {
		double middle = (low + high) / 2;
		*(area_above(middle, n) > wanted ? &low : &high) = middle;
	}
	return __builtin_sqrt(n) * 2 * high / (1 - high * high);
}
