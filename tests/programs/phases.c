/*
 * phases STEP...
 *
 *   early=N  late=N   N page faults in fault(), under that function; late() makes a quarter of
 *                     them through seldom() and the rest through often()
 *   threads=N         N short threads, with a page fault or more each
 *   sleep=MS  say=TEXT  await=FILE  exit=N
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define STEP __attribute__((noinline, used, no_sanitize("address", "undefined"))) static void

static char *page;
static volatile int returns; /* counting them keeps calls from becoming jumps */

STEP fault(long count)
{
	while (count--) {
		*(volatile char *)page = 1;
		madvise(page, 1, MADV_DONTNEED);
	}
}

STEP early(long count)
{
	fault(count);
	returns += 1;
}

STEP often(long count)
{
	fault(count);
	returns += 2;
}

STEP seldom(long count)
{
	fault(count);
	returns += 3;
}

STEP late(long count)
{
	often(count - count / 4);
	seldom(count / 4);
	returns += 4;
}

static void *fault_once(void *unused)
{
	fault(1);
	return unused;
}

/* In batches, because on a busy machine each wait for a thread is long. */
static void run_threads(long count)
{
	pthread_t threads[100];
	while (count > 0) {
		size_t started = 0;
		for (; started < sizeof(threads) / sizeof(*threads) && count; started++, count--)
			if (pthread_create(&threads[started], NULL, fault_once, NULL))
				errx(1, "cannot start a thread");
		while (started)
			pthread_join(threads[--started], NULL);
	}
}

int main(int argc, char **argv)
{
	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int i = 1; i < argc; i++) {
		char *value = argv[i], *step = strsep(&value, "=");
		if (!value)
			errx(1, "%s needs a value", step);
		long number = strtol(value, NULL, 10);
		if (strcmp(step, "early") == 0)
			early(number);
		else if (strcmp(step, "late") == 0)
			late(number);
		else if (strcmp(step, "threads") == 0)
			run_threads(number);
		else if (strcmp(step, "sleep") == 0)
			usleep((useconds_t)number * 1000);
		else if (strcmp(step, "say") == 0)
			dprintf(STDOUT_FILENO, "%s\n", value);
		else if (strcmp(step, "exit") == 0)
			_exit((int)number);
		/* Not for ever, so that a failed test leaves nothing running. */
		for (int tries = 6000;
		     strcmp(step, "await") == 0 && access(value, F_OK) && tries--;)
			usleep(10000);
	}
	_exit(0); /* a leak check would add page faults of its own */
}
