/* Named regions. Run it under `tally stat`, or with TALLY_EVENTS=page-faults. */
#include <stdlib.h>
#include <tally/regions.h>

enum {
	SIZE = 1 << 20
};

int main(void)
{
	volatile char *memory = malloc(SIZE);
	if (!memory)
		return 1;
	tally_region_begin("solve");
	for (int step = 0; step < 10; step++) {
		tally_region_begin("step");
		for (size_t i = 0; i < SIZE; i++)
			memory[i] = (char)step;
		tally_region_end("step");
	}
	tally_region_end("solve");
	return 0;
}
