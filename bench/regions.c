/* Markers, idle and active, beside two bare reads and PAPI's high-level regions. */
#include "bare.h"
#include "timing.h"

#include <papi.h>
#include <stdio.h>

static void mark(int times)
{
	while (times--) {
		tally_region_begin("solve");
		tally_region_end("solve");
	}
}

static void read_twice(int times)
{
	read_bare(2 * times);
}

static void mark_papi(int times)
{
	while (times--)
		if (PAPI_hl_region_begin("solve") != PAPI_OK ||
		    PAPI_hl_region_end("solve") != PAPI_OK)
			errx(1, "PAPI's regions fail");
}

int main(void)
{
	double ns[3];
	if (!getenv("TALLY_EVENTS")) {
		race((void (*const[])(int)){mark}, 1, 10000, ns);
		printf("idle marker: %.1f ns (target under 5 ns)\n", ns[0] / 2);
		return 0;
	}
	open_bare();
	race((void (*const[])(int)){read_twice, mark, mark_papi}, 3, 50, ns);
	printf("active pair: %.3fx two bare reads of %.0f ns (target 1.10x), %.2fx faster than "
	       "PAPI's\n",
	       ns[1] / ns[0], ns[0] / 2, ns[2] / ns[1]);
	return 0;
}
