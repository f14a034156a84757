/* The instructions that one user-space read takes. It needs a PMU: userread.sh finds one. */
#include "timing.h"

#include <stdio.h>

int main(void)
{
	struct tally_meter *meter;
	const struct tally_reader *reader;
	must(tally_meter_open("instructions:u", &meter));
	must(tally_meter_start(meter));
	must(tally_meter_reader(meter, &reader));
	if (tally_reader_why_slow(reader))
		errx(1, "%s", tally_reader_why_slow(reader));
	uint64_t counts[4] = {0};
	tally_read(reader, &counts[0]);
	tally_read(reader, &counts[1]);
	tally_reader_read(reader, &counts[2]);
	tally_reader_read(reader, &counts[2]);
	tally_reader_read(reader, &counts[3]);
	printf("user-space read: %llu instructions inline (target 50), %llu as a function\n",
	       (unsigned long long)(counts[1] - counts[0]),
	       (unsigned long long)(counts[3] - counts[2]));
	tally_meter_free(meter);
	return 0;
}
