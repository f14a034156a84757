/* What the manual's fragments of C take for granted. Each becomes the body of a function. */
#include <err.h>
#include <stdio.h>
#include <tally/profile.h>
#include <tally/regions.h>
#include <tally/tally.h>
#include <unistd.h>

static pid_t pid;
static uint64_t elapsed_ns = 1;
static struct tally_events *events;
static struct tally_meter *meter;

#define work() getppid()
#define solve() work()
#define use(...) ((void)(uint64_t[]){__VA_ARGS__})

static struct tally_error *checked(struct tally_error *error)
{
	if (error)
		errx(1, "%s", error->message);
	return NULL;
}

/* Puts checked() around each call that gives an error. */
#include "checked.h"

static void fragment(void);

int main(void)
{
	pid = getpid();
	tally_events_new(NULL, &events);
	tally_meter_open("task-clock,page-faults", &meter);
	tally_meter_start(meter);
	fragment();
	return 0;
}
