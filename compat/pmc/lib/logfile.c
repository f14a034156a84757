/* The log calls, and the thread that moves samples into the log. */
#include "core/journal.h"
#include "lib/entry.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The thread frees this, so that closing the log need not wait for it. */
static struct drainer {
	int wakeup, samples;
} * drainer;

static bool has_work(void)
{
	for (const struct unit *unit = owner.units; unit; unit = unit->next)
		if (unit->running && (unit_needs_log(unit) || unit->flags & PMC_F_DESCENDANTS))
			return true;
	return false;
}

/* The first failure of a drain, which the next flush or the close reports. */
static struct {
	int errnum;
	char cause[256];
} deferred;

/* Gives false once the log is closed. */
static bool drain_once(const struct drainer *self, int *timeout)
{
	LOCKED();
	if (drainer != self)
		return false;
	if (!deferred.errnum && journal_drain() < 0) {
		deferred.errnum = errno;
		snprintf(deferred.cause, sizeof(deferred.cause), "%s", pmc_error_np());
	}
	*timeout = has_work() && !deferred.errnum ? DRAIN_MS : -1;
	return true;
}

static void *drain(void *context)
{
	struct drainer *self = context;
	struct pollfd polls[] = {{self->wakeup, POLLIN, 0}, {self->samples, POLLIN, 0}};
	int timeout = -1;
	do {
		eventfd_t wakeups;
		poll(polls, timeout < 0 ? 1 : 2, timeout);
		eventfd_read(self->wakeup, &wakeups);
	} while (drain_once(self, &timeout));
	close(self->wakeup);
	free(self);
	return NULL;
}

static int spawn(struct drainer *made)
{
	made->samples = profiling.recorder_fd(journal.recorder);
	if ((made->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
		return errno;
	sigset_t all, before; /* the program's signals are for its own threads */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_t thread;
	int errnum = pthread_create(&thread, NULL, drain, made);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (errnum)
		close(made->wakeup);
	else
		pthread_detach(thread);
	return errnum;
}

static void close_at_exit(void)
{
	pmc_close_logfile();
}

static int open_log(int fd)
{
	static bool closes_at_exit;
	if (journal_is_open())
		return refuse(EBUSY, "this process has a log already");
	TRY(journal_open(fd));
	closes_at_exit = closes_at_exit || atexit(close_at_exit) == 0;
	deferred.errnum = 0;
	struct drainer *made = malloc(sizeof(*made));
	int errnum = made ? spawn(made) : ENOMEM;
	if (errnum) {
		free(made);
		journal_close();
		return refuse(errnum, "cannot start the log's thread: %s", strerror(errnum));
	}
	drainer = made;
	return 0;
}

void logfile_wake(void)
{
	if (drainer)
		eventfd_write(drainer->wakeup, 1);
}

void logfile_forget(void)
{
	drainer = NULL;
	journal = (struct journal){0};
}

static int check_open(void)
{
	return journal_is_open() ? 0 : refuse(EINVAL, "this process has no log");
}

static int report_deferred(void)
{
	return deferred.errnum ? refuse(deferred.errnum, "%s", deferred.cause) : 0;
}

int pmc_configure_logfile(int fd)
{
	if (fd < 0)
		return pmc_close_logfile();
	ENTER();
	return open_log(fd);
}

int pmc_close_logfile(void)
{
	ENTER();
	TRY(check_open());
	logfile_wake();
	drainer = NULL;
	int result = journal_close();
	TRY(report_deferred());
	return result;
}

int pmc_flush_logfile(void)
{
	ENTER();
	TRY(check_open());
	TRY(report_deferred());
	return journal_drain();
}

int pmc_writelog(uint32_t data)
{
	ENTER();
	TRY(check_open());
	TRY(report_deferred());
	TRY(journal_drain());
	TRY(journal_mark(TALLY_LOG_USER_DATA, getpid(),
			 (struct tally_log_mark){PMC_ID_INVALID, .value = data}));
	return journal_drain();
}

int pmc_get_driver_stats(struct pmc_driverstats *stats)
{
	ENTER();
	if (!stats)
		return refuse(EINVAL, "there is no place for the statistics");
	const struct tally_recorder_totals *totals =
		journal_is_open() ? profiling.recorder_totals(journal.recorder) : &journal.totals;
	*stats = (struct pmc_driverstats){.pm_intr_processed = (unsigned)totals->samples,
					  .pm_intr_bufferfull = (unsigned)totals->lost};
	return 0;
}
