/* Samples this program's page faults by a signal, at random periods: overflow [EVENT [PERIOD]] */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <tally/tally.h>

static struct tally_sampler *sampler;
static volatile sig_atomic_t phase;
static volatile uint64_t events_in[2];

static void check(struct tally_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n%s\n", error->message, error->fix ? error->fix : "");
	exit(1);
}

static void on_message(const struct tally_message *message, void *context)
{
	(void)context;
	if (message->overflow)
		events_in[phase] += message->overflow->period;
}

static void on_signal(int signal, siginfo_t *info, void *interrupted)
{
	(void)signal;
	tally_sampler_interrupt(sampler, info, interrupted, on_message, NULL);
}

static void touch(size_t megabytes)
{
	char *memory = malloc(megabytes << 20);
	for (size_t i = 0; memory && i < megabytes << 20; i += 4096)
		((volatile char *)memory)[i] = 1;
	free(memory);
}

int main(int argc, char **argv)
{
	struct tally_events *events;
	check(tally_events_new(NULL, &events));
	check(tally_events_add(events, argc > 1 ? argv[1] : "page-faults", NULL));

	struct tally_sampler_options options = {.size = sizeof(options), .signal = SIGIO};
	struct tally_overflow_options overflow = {.size = sizeof(overflow), .random_mask = 15};
	overflow.period = argc > 2 ? strtoull(argv[2], NULL, 0) : 50;
	check(tally_sampler_new(events, &options, &sampler));
	check(tally_sampler_configure(sampler, 0, &overflow));
	struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
	sigaction(SIGIO, &action, NULL);

	struct tally_meter *meter = tally_sampler_meter(sampler);
	check(tally_meter_attach(meter, NULL));
	check(tally_meter_start(meter));
	touch(48);
	phase = 1;
	touch(16);
	check(tally_meter_stop(meter));

	struct tally_sampler_total total;
	check(tally_sampler_totals(sampler, &total, 1));
	printf("%llu samples, %llu lost: about %llu events in the first phase, %llu in the "
	       "second\n",
	       (unsigned long long)total.kept, (unsigned long long)total.lost,
	       (unsigned long long)events_in[0], (unsigned long long)events_in[1]);
	const char *note;
	for (size_t i = 0; (note = tally_meter_note(meter, i)); i++)
		printf("note: %s\n", note);
	tally_sampler_free(sampler);
	tally_events_free(events);
	return 0;
}
