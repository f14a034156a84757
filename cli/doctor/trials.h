/* What tally doctor tries. */
#ifndef CLI_DOCTOR_TRIALS_H
#define CLI_DOCTOR_TRIALS_H

#include <stddef.h>

enum verdict {
	VERDICT_FAILED,
	VERDICT_LIMITED,
	VERDICT_OK,
	VERDICT_SKIPPED
};

/* Holds no pointers, because a child process fills it in. */
struct finding {
	enum verdict verdict;
	char detail[1024]; /* what was seen, or the cause */
	char fix[1024];    /* or "" */
};

struct trial {
	const char *name;
	void (*run)(struct finding *finding);
};

/* Each list ends with a NULL name. */
extern const struct trial trials[], self_tests[];

/* `fix` may be NULL. */
__attribute__((format(printf, 4, 5))) void conclude(struct finding *finding, enum verdict verdict,
						    const char *fix, const char *format, ...);

#endif
