#include "region/process.h"

#include "base/text.h"
#include "base/util.h"
#include "count/task.h"
#include "region/link.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <tally/origin.h>

#define DEFAULT_OUTPUT "tally.%h.%p.json"

/* Recursive, because setting up may have something to note. */
struct tl_process tl_process = {.state = TL_MARKERS_UNDECIDED,
				.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

void tl_process_note(const char *format, ...)
{
	char text[TL_LEDGER_NOTE_SIZE];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pthread_mutex_lock(&tl_process.lock);
	struct tl_ledger *ledger = tl_process.ledger;
	size_t known = 0;
	while (known < ledger->note_count && strcmp(ledger->notes[known], text) != 0)
		known++;
	if (known == ledger->note_count && known < TL_LEDGER_NOTES)
		memcpy(ledger->notes[ledger->note_count++], text, strlen(text) + 1);
	pthread_mutex_unlock(&tl_process.lock);
}

bool tl_process_failed(struct tally_error *error)
{
	if (!error)
		return false;
	tl_process_note("regions count only calls and time: %s%s%s", error->message,
			error->fix ? "; " : "", error->fix ? error->fix : "");
	tally_error_free(error);
	return true;
}

static const char *variable(const char *name)
{
	const char *text = secure_getenv(name);
	return text && text[strspn(text, TL_BLANKS)] ? text : NULL;
}

static struct tally_error *list_events(const char *tables, const char *specs, unsigned flags)
{
	struct tally_catalog *catalog;
	struct tally_catalog_options options = {sizeof(options), tables};
	TL_TRY(tally_catalog_open(NULL, &options, &catalog));
	struct tally_error *error = tally_events_new(catalog, &tl_process.events);
	tally_catalog_free(catalog);
	if (error || !specs)
		return error;
	return tally_events_add(
		tl_process.events, specs,
		&(struct tally_event_options){sizeof(struct tally_event_options), flags, 0});
}

static void count_events(void)
{
	size_t count = tl_process.events ? tally_events_count(tl_process.events) : 0;
	if (count > TL_MAX_REGION_EVENTS)
		tl_process_failed(tl_error(TALLY_ERROR_LIMIT, "they can count at most %d events",
					   TL_MAX_REGION_EVENTS));
	tl_process.event_count = count > TL_MAX_REGION_EVENTS ? 0 : count;
	tl_process.ledger->event_count = (uint32_t)tl_process.event_count;
	tl_process.ledger->entry_count = 1;
}

static bool map_ledger(int fd)
{
	int flags = MAP_NORESERVE | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
	void *memory = mmap(NULL, TL_LEDGER_SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);
	if (memory == MAP_FAILED)
		return false;
	madvise(memory, TL_LEDGER_SIZE, MADV_DONTDUMP);
	madvise(memory, TL_LEDGER_SIZE, MADV_NOHUGEPAGE);
	tl_process.ledger = memory;
	return true;
}

/* The seal keeps the file from shrinking under the listener's mapping. */
static bool share_ledger(int fd)
{
	struct rlimit size; /* a larger file would kill the program with SIGXFSZ */
	return fd >= 0 && getrlimit(RLIMIT_FSIZE, &size) == 0 && size.rlim_cur >= TL_LEDGER_SIZE &&
	       ftruncate(fd, TL_LEDGER_SIZE) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
	       map_ledger(fd);
}

static bool join_listener(const char *name)
{
	TL_AUTO_FREE char *answer = calloc(1, TL_MAX_ANSWER + 2);
	if (!answer || tl_link_ask(name, TL_REQUEST_EVENTS, -1, answer, TL_MAX_ANSWER) < 0)
		return false;
	const char *specs = answer + strlen(answer) + 1;
	if (!*specs)
		return false;
	TL_AUTO_CLOSE int fd = memfd_create("tally", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (!share_ledger(fd)) {
		tl_close_at(&fd);
		tl_link_ask(name, TL_REQUEST_LEDGER, -1, answer, 1);
		return false;
	}
	tl_process_failed(list_events(*answer ? answer : NULL, specs, TALLY_EVENT_OPTIONAL));
	count_events();
	tl_link_ask(name, TL_REQUEST_LEDGER, fd, answer, 1);
	return true;
}

static struct tally_error *choose_events(const char *specs, const char *metrics)
{
	if (specs || metrics)
		TL_TRY(list_events(NULL, specs, 0));
	else
		TL_TRY(list_events(NULL, "task-clock,page-faults,cycles,instructions",
				   TALLY_EVENT_OPTIONAL));
	TL_TRY(tally_metrics_new(tl_process.events, &tl_process.metrics));
	if (metrics)
		TL_TRY(tally_metrics_add(tl_process.metrics, metrics, NULL));
	return tally_metrics_add_implied(tl_process.metrics);
}

static bool is_special(const char *path)
{
	struct stat file;
	return stat(path, &file) == 0 && !S_ISREG(file.st_mode);
}

/*
 * Empties the file, so that a crash does not leave an earlier run's result. The descriptor stays
 * open for its lock, which a fork does not pass on. Gives an errno: EBUSY if another process has
 * it.
 */
static int claim(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666), errnum = 0;
	if (fd < 0)
		return errno;
	if (is_special(path))
		return 0;
	if (fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0 &&
	    (errno == EAGAIN || errno == EACCES))
		errnum = EBUSY;
	else if (ftruncate(fd, 0) < 0)
		errnum = errno;
	if (errnum)
		close(fd);
	return errnum;
}

/* A fork before the first marker runs no handler of ours, so the kernel is asked too. */
static bool is_parents_file(const char *pattern, const char *path)
{
	struct tl_task_state self;
	if (strstr(pattern, "%p") || is_special(path))
		return false;
	return tl_process.is_forked || (tl_task_state(getpid(), &self) && self.forked);
}

/* The path is fixed now, because the program may change its folder. */
static struct tally_error *choose_output(const char *pattern)
{
	TL_AUTO_FREE char *path = NULL, *folder = getcwd(NULL, 0);
	TL_TRY(tally_origin_expand(pattern, &path));
	bool relative = *path != '/' && folder;
	char *whole;
	if (asprintf(&whole, "%s%s%s.%d", relative ? folder : "", relative ? "/" : "", path,
		     getpid()) < 0)
		return tl_no_memory();
	free(tl_process.output);
	tl_process.output = whole;
	char *suffix = strrchr(whole, '.');
	*suffix = '\0';
	int errnum = is_parents_file(pattern, whole) ? EBUSY : claim(whole);
	if (errnum == EBUSY) {
		*suffix = '.';
		errnum = claim(whole);
	}
	return errnum ? tl_system_error(errnum, "cannot write to %s", whole) : NULL;
}

/* Turns to the default file, because of an error that it frees. */
static bool replace_output(struct tally_error *why)
{
	tl_process_note("TALLY_OUTPUT was not used: %s", why->message);
	tally_error_free(why);
	struct tally_error *error = choose_output(DEFAULT_OUTPUT);
	bool replaced = !error;
	tally_error_free(error);
	return replaced;
}

static bool run_alone(void)
{
	const char *specs = variable("TALLY_EVENTS"), *metrics = variable("TALLY_METRICS");
	const char *output = variable("TALLY_OUTPUT");
	if ((!specs && !metrics && !output) || !map_ledger(-1))
		return false;
	struct tally_error *error = choose_output(output ? output : DEFAULT_OUTPUT);
	if (error)
		replace_output(error);
	if (tl_process_failed(choose_events(specs, metrics))) {
		tally_metrics_free(TL_TAKE(tl_process.metrics));
		tally_events_free(TL_TAKE(tl_process.events));
	}
	count_events();
	return true;
}

/* The child starts afresh. Other threads may have been in the middle of anything, so nothing is
 * freed. */
static void after_fork(void)
{
	static void *volatile left_behind[3];
	left_behind[0] = tl_process.events;
	left_behind[1] = tl_process.metrics;
	left_behind[2] = tl_process.output;
	(void)left_behind;
	if (tl_process.ledger)
		munmap(tl_process.ledger, TL_LEDGER_SIZE);
	tl_process = (struct tl_process){.state = TL_MARKERS_UNDECIDED,
					 .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
					 .is_forked = true};
	tl_markers_forget();
}

bool tl_process_decide(void)
{
	pthread_mutex_lock(&tl_process.lock);
	if (tl_process.state == TL_MARKERS_UNDECIDED) {
		const char *listener = variable(TL_LISTENER_VARIABLE);
		bool on = (listener && join_listener(listener)) || run_alone();
		if (on && !tl_process.is_forked)
			pthread_atfork(NULL, NULL, after_fork);
		tl_process.state = on ? TL_MARKERS_ON : TL_MARKERS_OFF;
	}
	pthread_mutex_unlock(&tl_process.lock);
	return tl_process.state == TL_MARKERS_ON;
}

static void save_somewhere(void)
{
	struct tally_error *error = tl_process_save();
	if (error && replace_output(error))
		tally_error_free(tl_process_save());
}

/* After the program's atexit handlers and destructors, which may hold regions. */
__attribute__((destructor(101))) static void save_at_exit(void)
{
	if (tl_process.state != TL_MARKERS_ON || !tl_process.output)
		return;
	/* A closed pipe or a limit on file size must not change how the program ends. */
	sigset_t fatal, before;
	sigemptyset(&fatal);
	sigaddset(&fatal, SIGPIPE);
	sigaddset(&fatal, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &fatal, &before);
	pthread_mutex_lock(&tl_process.lock);
	save_somewhere();
	pthread_mutex_unlock(&tl_process.lock);
	while (sigtimedwait(&fatal, NULL, &(struct timespec){0}) > 0)
		continue;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}
