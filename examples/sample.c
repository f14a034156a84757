/* Prints the samples of a command and its descendants: sample EVENTS COMMAND [ARGUMENT...] */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <tally/tally.h>

static void check(struct tally_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n%s\n", error->message, error->fix ? error->fix : "");
	exit(1);
}

static void print(const struct tally_message *message, void *events)
{
	const struct tally_overflow *overflow = message->overflow;
	if (message->kind == TALLY_MESSAGE_EXEC)
		printf("%d runs %s\n", message->pid, message->name);
	if (overflow)
		printf("%d/%d on CPU %d: %s at %#llx\n", message->pid, message->tid, message->cpu,
		       tally_events_get(events, overflow->event)->name,
		       (unsigned long long)overflow->address);
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: sample EVENTS COMMAND [ARGUMENT...]\n", stderr);
		return 2;
	}
	struct tally_events *events;
	struct tally_sampler *sampler;
	struct tally_sampler_options options = {
		.size = sizeof(options), .frequency = 100, .tracking = TALLY_TRACK_TASKS};
	check(tally_events_new(NULL, &events));
	check(tally_events_add(events, argv[1], NULL));
	check(tally_sampler_new(events, &options, &sampler));

	struct tally_command *command;
	check(tally_command_new(argv + 2, NULL, &command));
	pid_t pid = tally_command_pid(command);
	struct tally_target target = {.size = sizeof(target),
				      .kind = TALLY_TARGET_PROCESSES,
				      .follow = TALLY_FOLLOW_ALL,
				      .ids = &pid,
				      .id_count = 1,
				      .start_at_exec = true};
	struct tally_meter *meter = tally_sampler_meter(sampler);
	check(tally_meter_attach(meter, &target));
	check(tally_command_run(command));

	for (const struct tally_exit *ended = NULL; !ended;) {
		poll(&(struct pollfd){.fd = tally_sampler_fd(sampler), .events = POLLIN}, 1, 50);
		check(tally_command_wait(command, false, &ended));
		check(tally_sampler_drain(sampler, print, events));
	}

	struct tally_sampler_total total;
	check(tally_sampler_totals(sampler, &total, 1));
	printf("%s: %llu kept, %llu lost\n", tally_events_get(events, 0)->name,
	       (unsigned long long)total.kept, (unsigned long long)total.lost);
	const char *note;
	for (size_t i = 0; (note = tally_meter_note(meter, i)); i++)
		printf("note: %s\n", note);
	tally_command_free(command);
	tally_sampler_free(sampler);
	tally_events_free(events);
	return 0;
}
