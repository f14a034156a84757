/* A reading: a count, and how far it can be trusted. */
#ifndef TALLY_READING_H
#define TALLY_READING_H

#include <tally/api.h>

TALLY_BEGIN_DECLS

/* From best to worst. The last two have no value. */
enum tally_status {
	TALLY_EXACT,       /* on hardware the whole time */
	TALLY_ESTIMATE,    /* on hardware for at least a tenth of it, and scaled */
	TALLY_RAW,         /* less than a tenth, or scaling would be unsound: the count seen */
	TALLY_NOT_COUNTED, /* never on hardware */
	TALLY_UNSUPPORTED, /* an optional event that this machine lacks */
};

/* Multiply counts by the event's scale to get its unit. All zero is an exact sum of nothing. */
struct tally_reading {
	enum tally_status status;
	uint16_t modes; /* the tally_mode bits that were counted */
	bool bounded;   /* an estimate with a 95% interval in low and high */
	uint64_t value;
	uint64_t raw; /* the count seen */
	uint64_t low, high;
	uint64_t enabled_ns;  /* how long the target ran where the event could count */
	uint64_t running_ns;  /* how much of that the event was on hardware */
	uint64_t reserved[8]; /* zero, or the working state of tally_reading_add() */
};

/* "exact", "estimate", "raw", "not-counted" or "unsupported". */
TALLY_API const char *tally_status_name(enum tally_status status);

/*
 * Adds a reading of the same event from another time, thread or CPU. Values and bounds add up;
 * the sum is raw once more than a twentieth of its time belongs to readings that have no estimate.
 */
TALLY_API void tally_reading_add(struct tally_reading *sum, const struct tally_reading *reading);

TALLY_END_DECLS

#endif
