#include "support/sampling.h"

#include "support/shell.h"

#include <poll.h>
#include <signal.h>

void add_to_haul(const struct tally_message *message, void *context)
{
	struct haul *haul = context;
	const struct tally_overflow *overflow = message->overflow;
	haul->messages[message->kind]++;
	haul->lost += message->lost;
	haul->out_of_order += message->time_ns < haul->latest_ns;
	haul->latest_ns = message->time_ns;
	if (!overflow)
		return;
	haul->of_event[overflow->event % HAUL_EVENTS]++;
	if (haul->count++ >= HAUL_OVERFLOWS)
		return;
	struct caught *caught = &haul->caught[haul->count - 1];
	caught->message = *message;
	caught->overflow = *overflow;
	for (size_t i = 0; i < overflow->count_count && i < HAUL_EVENTS; i++)
		caught->counts[i] = overflow->counts[i];
}

struct tally_sampler *sampler_of(const char *specs, struct tally_sampler_options options)
{
	struct tally_events *events;
	struct tally_sampler *sampler;
	options.size = sizeof(options);
	assert_ok(tally_events_new(NULL, &events));
	assert_ok(tally_events_add(events, specs, NULL));
	assert_ok(tally_sampler_new(events, &options, &sampler));
	tally_events_free(events);
	return sampler;
}

void configure(struct tally_sampler *sampler, size_t event, struct tally_overflow_options options)
{
	options.size = sizeof(options);
	assert_ok(tally_sampler_configure(sampler, event, &options));
}

void start_sampling(struct tally_sampler *sampler)
{
	assert_ok(tally_meter_attach(tally_sampler_meter(sampler), NULL));
	assert_ok(tally_meter_start(tally_sampler_meter(sampler)));
}

void finish_sampling(struct tally_sampler *sampler, struct haul *haul)
{
	assert_ok(tally_meter_stop(tally_sampler_meter(sampler)));
	assert_ok(tally_sampler_drain(sampler, add_to_haul, haul));
}

struct tally_sampler_total total_at(struct tally_sampler *sampler, size_t event)
{
	struct tally_sampler_total totals[HAUL_EVENTS];
	assert_ok(tally_sampler_totals(sampler, totals, event + 1));
	return totals[event];
}

const char *sampler_notes(struct tally_sampler *sampler)
{
	assert_ok(tally_sampler_totals(sampler, NULL, 0));
	return notes_of(tally_sampler_meter(sampler));
}

void sample_work(struct tally_sampler *sampler, const char *steps, bool draining,
		 tally_message_handler *handler, void *context)
{
	char *words[256], *rest = text_of("%s%s", shell("command -v work").out, steps);
	for (size_t i = 0; (words[i] = strsep(&rest, " \n"));)
		assert_in_range(++i, 1, 255);
	struct tally_command *command;
	assert_ok(tally_command_new(words, NULL, &command));
	pid_t pid = tally_command_pid(command);
	attach_meter(tally_sampler_meter(sampler),
		     (struct tally_target){.kind = TALLY_TARGET_PROCESSES,
					   .follow = TALLY_FOLLOW_ALL,
					   .ids = &pid,
					   .id_count = 1,
					   .start_at_exec = true});
	assert_ok(tally_command_run(command));
	for (const struct tally_exit *ended = NULL; !ended;) {
		poll(&(struct pollfd){tally_sampler_fd(sampler), POLLIN, 0}, 1, 10);
		assert_ok(tally_command_wait(command, !draining, &ended));
		assert_ok(tally_sampler_drain(sampler, handler, context));
		assert_true(!ended || ended->status == 0);
	}
	tally_command_free(command);
}

static _Thread_local volatile struct {
	struct tally_sampler *sampler;
	tally_message_handler *handler;
	void *context;
	unsigned foreign;
} catcher;

static void on_signal(int signal, siginfo_t *info, void *interrupted)
{
	(void)signal;
	if (!catcher.sampler || !tally_sampler_interrupt(catcher.sampler, info, interrupted,
							 catcher.handler, catcher.context))
		catcher.foreign++;
}

void catch_overflows(struct tally_sampler *sampler, tally_message_handler *handler, void *context)
{
	catcher.handler = handler;
	catcher.context = context;
	catcher.foreign = 0;
	catcher.sampler = sampler;
	struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
	sigaction(SIGIO, &action, NULL);
}

unsigned foreign_signals(void)
{
	return catcher.foreign;
}
