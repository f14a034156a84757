#include "common/waiting.h"

#include "common/fail.h"

#include <time.h>

#define NS_PER_SECOND UINT64_C(1000000000)

uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void waiter_begin(struct waiter *waiter)
{
	*waiter = (struct waiter){0};
	sigemptyset(&waiter->awaited);
	sigaddset(&waiter->awaited, SIGCHLD);
	sigaddset(&waiter->awaited, SIGINT); /* even if ignored, as in a script's background job */
	sigaddset(&waiter->awaited, SIGTERM);
	const int unless_ignored[] = {SIGHUP, SIGQUIT};
	for (size_t i = 0; i < sizeof(unless_ignored) / sizeof(*unless_ignored); i++) {
		struct sigaction action;
		if (sigaction(unless_ignored[i], NULL, &action) == 0 &&
		    action.sa_handler != SIG_IGN)
			sigaddset(&waiter->awaited, unless_ignored[i]);
	}
	sigset_t blocked = waiter->awaited;
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, &waiter->mask);
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &waiter->on_child);

	getrlimit(RLIMIT_NOFILE, &waiter->descriptors);
	rlim_t most = waiter->descriptors.rlim_max;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
}

static void restore(void *context)
{
	const struct waiter *waiter = context;
	setrlimit(RLIMIT_NOFILE, &waiter->descriptors);
	sigaction(SIGCHLD, &waiter->on_child, NULL);
	sigprocmask(SIG_SETMASK, &waiter->mask, NULL);
}

struct tally_command *waiter_spawn(struct waiter *waiter, char **argv)
{
	struct tally_command *command;
	struct tally_command_options options = {sizeof(options), restore, waiter};
	check(tally_command_new(argv, &options, &command));
	return command;
}

void waiter_sleep(struct waiter *waiter, const struct tally_command *command, uint64_t deadline)
{
	uint64_t now = now_ns(), left = deadline > now ? deadline - now : 0;
	struct timespec pause = {(time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND)};
	siginfo_t info;
	int signal = sigtimedwait(&waiter->awaited, &info, deadline == NEVER ? NULL : &pause);
	if (signal <= 0 || signal == SIGCHLD)
		return;
	waiter->interrupts++;
	waiter->last_interrupt = signal;
	if (command && (info.si_code != SI_KERNEL || signal == SIGHUP))
		kill(tally_command_pid(command), signal);
}
