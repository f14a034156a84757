/*
 * swarm threads|forks COUNT PAGES [FIFO]
 *
 * Each of COUNT threads or processes touches PAGES pages in the region "touch". The threads all
 * live at once; the processes come and go, from several parents. With FIFO, the work begins when
 * somebody has opened that for writing and closed it, and "FIFO.ready" says that it is awaited.
 * The exit status is 3 if no descriptor was left for the program itself.
 */
#include "support/test.h"
#include "support/workload.h"

#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <tally/regions.h>
#include <unistd.h>

enum {
	PARENTS = 4,
	STACK_BYTES = 256 << 10,
	OWN_DESCRIPTORS = 100,
	NO_DESCRIPTOR = 3,
	BROKEN = 99
};

static size_t count, pages;
static pthread_barrier_t all;

int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
	return 1;
}

static void await(const char *fifo)
{
	if (!fifo)
		return;
	close(creat(text_of("%s.ready", fifo), 0666));
	int fd = open(fifo, O_RDONLY);
	if (fd < 0 || read(fd, (char[1]){0}, 1) < 0)
		err(BROKEN, "%s", fifo);
	close(fd);
}

static void touch(void)
{
	tally_region_begin("touch");
	touch_pages(pages);
	tally_region_end("touch");
}

static void *run_thread(void *unused)
{
	pthread_barrier_wait(&all);
	touch();
	pthread_barrier_wait(&all);
	pthread_barrier_wait(&all);
	return unused;
}

static int run_threads(const char *fifo)
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_BYTES);
	pthread_barrier_init(&all, NULL, (unsigned)count + 1);
	for (size_t i = 0; i < count; i++)
		if (!threads || pthread_create(&threads[i], &small, run_thread, NULL))
			errx(BROKEN, "cannot start a thread");
	await(fifo);
	pthread_barrier_wait(&all);
	pthread_barrier_wait(&all);
	int last = 0;
	for (int i = 0; i < OWN_DESCRIPTORS; i++)
		last = dup(STDERR_FILENO);
	pthread_barrier_wait(&all);
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return last < 0 ? NO_DESCRIPTOR : 0;
}

static pid_t spawn(void (*job)(void))
{
	pid_t child = fork();
	if (child < 0)
		err(BROKEN, "fork");
	if (child)
		return child;
	job();
	_exit(0);
}

static void beget(void)
{
	for (size_t i = 0; i < count / PARENTS; i++)
		waitpid(spawn(touch), NULL, 0);
}

static int run_forks(const char *fifo)
{
	await(fifo);
	for (int i = 0; i < PARENTS; i++)
		spawn(beget);
	int worst = 0;
	for (int status; wait(&status) > 0;)
		worst |= status;
	return worst ? BROKEN : 0;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(BROKEN, "usage: swarm threads|forks COUNT PAGES [FIFO]");
	count = strtoul(argv[2], NULL, 10);
	pages = strtoul(argv[3], NULL, 10);
	return strcmp(argv[1], "forks") == 0 ? run_forks(argv[4]) : run_threads(argv[4]);
}
