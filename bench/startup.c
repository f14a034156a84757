/* The wall time of counting `true`, beside perf. */
#include "timing.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void run(const char *line)
{
	char copy[128], *rest = copy, *words[8] = {0};
	snprintf(copy, sizeof(copy), "%s", line);
	for (size_t i = 0; rest; i++)
		words[i] = strsep(&rest, " ");
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	pid_t child;
	int status;
	if (posix_spawnp(&child, words[0], &actions, NULL, words, environ) ||
	    waitpid(child, &status, 0) < 0 || status)
		errx(1, "'%s' failed", line);
	posix_spawn_file_actions_destroy(&actions);
}

static void run_tally(int times)
{
	while (times--)
		run("tally stat -e task-clock,page-faults true");
}

static void run_perf(int times)
{
	while (times--)
		run("perf stat -e task-clock,page-faults true");
}

static void run_alone(int times)
{
	while (times--)
		run("true");
}

int main(void)
{
	double ns[3];
	race((void (*const[])(int)){run_tally, run_perf, run_alone}, 3, 1, ns);
	printf("stat true: tally %.2f ms, perf %.2f ms (true alone %.2f ms): %.1fx faster (target "
	       "5x)\n",
	       ns[0] / 1e6, ns[1] / 1e6, ns[2] / 1e6, ns[1] / ns[0]);
	return 0;
}
