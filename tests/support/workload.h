/* Work whose counts are known beforehand. Sanitizers leave it alone. */
#ifndef TESTS_WORKLOAD_H
#define TESTS_WORKLOAD_H

#include <stddef.h>
#include <stdint.h>

/* Takes one page fault for each page, and gives the memory back. */
void touch_pages(size_t pages);

/* Executes `count` instructions, rounded down to an even number, and a handful more. */
void run_instructions(uint64_t count);

/* Words to set breakpoints on; write_word() stores to one so many times. */
enum {
	WATCHED_WORDS = 16
};
extern volatile uint64_t watched_words[WATCHED_WORDS];
void write_word(size_t word, uint64_t times);

/* Moves the calling thread to one CPU, or with -1 lets it run on any. */
void move_to_cpu(int cpu);

#endif
