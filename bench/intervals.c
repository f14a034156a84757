/*
 * What the 95% intervals cost a program: the same loop under twelve multiplexed events, with and
 * without them. It needs a PMU: intervals.sh finds one.
 */
#include "timing.h"

#include <stdio.h>

#define FOUR "instructions,instructions,instructions,instructions"

static double time_loop(bool intervals)
{
	struct tally_events *events;
	struct tally_meter *meter;
	struct tally_meter_options options = {sizeof(options), .no_intervals = !intervals};
	must(tally_events_new(NULL, &events));
	must(tally_events_add(events, FOUR "," FOUR "," FOUR, NULL));
	must(tally_meter_new(events, &options, &meter));
	must(tally_meter_attach(meter, NULL));
	must(tally_meter_start(meter));
	double start = now_ns();
	for (uint64_t i = 0; i < 200000000; i++)
		__asm__ volatile("");
	double taken = now_ns() - start;
	struct tally_reading reading;
	must(tally_meter_read(meter, &reading, 1));
	if (reading.bounded != intervals)
		errx(1, "the estimate has %s interval", intervals ? "no" : "an");
	tally_meter_free(meter);
	tally_events_free(events);
	return taken;
}

int main(void)
{
	double ratios[3];
	for (size_t i = 0; i < 3; i++)
		ratios[i] = time_loop(true) / time_loop(false);
	printf("intervals slow the program by %.2f%% (target under 1%%)\n",
	       100 * (median(ratios, 3) - 1));
	return 0;
}
