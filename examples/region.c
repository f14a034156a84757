/* Counts a region of this program: region [EVENTS] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tally/tally.h>

static void check(struct tally_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n%s\n", error->message, error->fix ? error->fix : "");
	exit(1);
}

int main(int argc, char **argv)
{
	static char memory[4 << 20];
	struct tally_meter *meter;
	struct tally_reading reading;
	check(tally_meter_open(argc > 1 ? argv[1] : "page-faults", &meter));

	check(tally_meter_start(meter));
	memset(memory, 1, sizeof(memory));
	check(tally_meter_stop(meter));

	check(tally_meter_read(meter, &reading, 1));
	printf("%llu (%s)\n", (unsigned long long)reading.value, tally_status_name(reading.status));
	tally_meter_free(meter);
	return memory[argc] != 1;
}
