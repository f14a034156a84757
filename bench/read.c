/* Reading a group of two, and measuring a region, beside a bare read() and PAPI. */
#include "bare.h"
#include "timing.h"

#include <papi.h>
#include <stdio.h>

static struct tally_meter *running, *stopped;
static const struct tally_reader *reader;
static int papi_set = PAPI_NULL;

static void read_reader(int times)
{
	for (uint64_t values[2]; times--;)
		if (tally_read(reader, values) != TALLY_EXACT)
			errx(1, "the reading is not exact");
}

static void read_meter(int times)
{
	for (struct tally_reading readings[2]; times--;)
		must(tally_meter_read(running, readings, 2));
}

static void must_papi(int result)
{
	if (result < 0)
		errx(1, "PAPI: %s", PAPI_strerror(result));
}

static void read_papi(int times)
{
	for (long long values[2]; times--;)
		must_papi(PAPI_read(papi_set, values));
}

static void region_reader(int times)
{
	read_reader(2 * times);
}

static void region_meter(int times)
{
	for (struct tally_reading readings[2]; times--;) {
		must(tally_meter_start(stopped));
		must(tally_meter_stop(stopped));
		must(tally_meter_lap(stopped, readings, 2));
	}
}

static void region_papi(int times)
{
	for (long long values[2]; times--;) {
		must_papi(PAPI_start(papi_set));
		must_papi(PAPI_stop(papi_set, values));
	}
}

static void open_all(void)
{
	open_bare();
	must(tally_meter_open("{task-clock,page-faults}:u", &running));
	must(tally_meter_open("{task-clock,page-faults}:u", &stopped));
	must(tally_meter_start(running));
	must(tally_meter_reader(running, &reader));
	must_papi(PAPI_library_init(PAPI_VER_CURRENT));
	must_papi(PAPI_create_eventset(&papi_set));
	must_papi(PAPI_add_named_event(papi_set, "perf::TASK-CLOCK"));
	must_papi(PAPI_add_named_event(papi_set, "perf::PAGE-FAULTS"));
}

int main(void)
{
	double ns[4];
	open_all();
	must_papi(PAPI_start(papi_set));
	race((void (*const[])(int)){read_bare, read_reader, read_meter, read_papi}, 4, 200, ns);
	printf("group of two: bare read() %.0f ns; tally_read %.3fx that (target 1.03x), "
	       "tally_meter_read %.3fx, PAPI_read %.3fx\n",
	       ns[0], ns[1] / ns[0], ns[2] / ns[0], ns[3] / ns[0]);
	must_papi(PAPI_stop(papi_set, (long long[2]){0}));
	race((void (*const[])(int)){region_papi, region_reader, region_meter}, 3, 100, ns);
	printf("region: PAPI start + stop %.0f ns; two tally_reads %.2fx faster (target 2x), "
	       "start + stop + lap %.2fx faster\n",
	       ns[0], ns[0] / ns[1], ns[0] / ns[2]);
	return 0;
}
