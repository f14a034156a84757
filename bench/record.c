/*
 * The programs of record.sh.
 *
 *   bench-record work MILLIONS [THREADS]   spins 17 frames deep; prints the CPU seconds that it and
 *                                          its parent took meanwhile
 *   bench-record drain LOG                 records such work; prints the microseconds that the
 *                                          recorder takes to decode, unwind and write a sample
 */
#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tally/command.h>
#include <tally/recorder.h>
#include <time.h>
#include <unistd.h>

enum {
	MAX_THREADS = 1000,
	OWN_FRAMES = 13 /* below them are main and three of libc's start-up */
};

static long rounds;

static double seconds(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static void descend(int depth)
{
	char locals[128];
	if (depth > 1)
		descend(depth - 1);
	else
		for (long i = rounds; i; i--)
			__asm__ volatile("");
	__asm__ volatile("" : : "r"(locals) : "memory");
}

static void *run_thread(void *unused)
{
	descend(OWN_FRAMES);
	return unused;
}

static void run_threads(long count)
{
	static pthread_t threads[MAX_THREADS];
	for (long i = 0; i < count; i++)
		if (i == MAX_THREADS || pthread_create(&threads[i], NULL, run_thread, NULL))
			errx(1, "cannot start thread %ld", i);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void check(struct tally_error *error)
{
	if (error)
		errx(1, "%s", error->message);
}

static struct tally_sampler *make_sampler(void)
{
	struct tally_events *events;
	struct tally_sampler *sampler;
	struct tally_sampler_options options = {.size = sizeof(options),
						.fields = TALLY_WITH_USER_STACK,
						.tracking = TALLY_RECORDER_TRACKING,
						.stack_bytes = 32768,
						.batched = true};
	check(tally_events_new(NULL, &events));
	check(tally_events_add(events, "cpu-clock:u", NULL));
	check(tally_sampler_new(events, &options, &sampler));
	tally_events_free(events);
	return sampler;
}

static void time_drains(char *self, const char *path)
{
	struct tally_command *command;
	struct tally_log_writer *writer;
	struct tally_recorder *recorder;
	struct tally_sampler *sampler = make_sampler();
	check(tally_command_new((char *[]){self, (char[]){"work"}, (char[]){"6000"}, NULL}, NULL,
				&command));
	pid_t pid = tally_command_pid(command);
	struct tally_target target = {.size = sizeof(target),
				      .kind = TALLY_TARGET_PROCESSES,
				      .ids = &pid,
				      .id_count = 1,
				      .start_at_exec = true};
	check(tally_meter_attach(tally_sampler_meter(sampler), &target));
	check(tally_log_writer_open(path, NULL, &writer));
	check(tally_recorder_new(writer, &recorder));
	check(tally_recorder_add(recorder, sampler, &target, NULL));
	check(tally_recorder_resume(recorder));
	check(tally_command_run(command));
	double spent = 0;
	for (const struct tally_exit *exit = NULL; !exit;) {
		poll(&(struct pollfd){tally_recorder_fd(recorder), POLLIN, 0}, 1, 50);
		check(tally_command_wait(command, false, &exit));
		spent -= seconds(CLOCK_THREAD_CPUTIME_ID);
		check(tally_recorder_drain(recorder));
		spent += seconds(CLOCK_THREAD_CPUTIME_ID);
	}
	check(tally_recorder_finish(recorder));
	printf("%.2f\n", spent * 1e6 / (double)tally_recorder_totals(recorder)->samples);
	tally_recorder_free(recorder);
	tally_log_writer_free(writer);
	tally_sampler_free(sampler);
	tally_command_free(command);
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "drain") == 0) {
		time_drains(argv[0], argv[2]);
		return 0;
	}
	if (argc < 3 || strcmp(argv[1], "work") != 0)
		errx(2, "usage: bench-record work MILLIONS [THREADS] | drain LOG");
	rounds = strtol(argv[2], NULL, 10) * 1000000;
	clockid_t parent;
	if (clock_getcpuclockid(getppid(), &parent))
		errx(1, "cannot read the parent's clock");
	double start = seconds(CLOCK_PROCESS_CPUTIME_ID) + seconds(parent);
	if (argc > 3)
		run_threads(strtol(argv[3], NULL, 10));
	else
		descend(OWN_FRAMES);
	printf("%.4f\n", seconds(CLOCK_PROCESS_CPUTIME_ID) + seconds(parent) - start);
	return 0;
}
