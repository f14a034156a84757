/* The logs that fuzzing starts from. */
#ifndef TESTS_FUZZ_MADE_LOGS_H
#define TESTS_FUZZ_MADE_LOGS_H

/* What they call the program that they sampled. */
#define SAMPLED_PATH "/sampled"

/* `program` is that file: a build of support/frames.c. */
void add_log_seeds(const char *program);

#endif
