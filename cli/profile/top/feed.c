#include "profile/top/feed.h"

#include "common/fail.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A profile keeps all of these that it has met. */
enum {
	MOST_PLACES = 300000,
	MOST_THREADS = 20000,
	MOST_MODULES = 1000,
	MOST_MAPPINGS = 300000,
};

struct tally_error *feed_open(struct feed *feed)
{
	/* Unlike a pipe, this cannot fill while its only reader is writing. */
	feed->fd = memfd_create("tally-top", MFD_CLOEXEC);
	if (feed->fd < 0)
		fail("cannot make a buffer for samples: %s", strerror(errno));
	feed->events_declared = feed->mappings = 0;
	check(tally_profile_new(NULL, &feed->profile));
	check(tally_log_new(
		&(struct tally_log_options){sizeof(struct tally_log_options), .ordered = true},
		&feed->log));
	check(tally_log_writer_open_fd(feed->fd, NULL, &feed->writer));
	check(tally_recorder_new(feed->writer, &feed->recorder));
	return tally_recorder_add(feed->recorder, feed->sampler, &feed->target, NULL);
}

void feed_close(struct feed *feed)
{
	tally_recorder_free(feed->recorder);
	tally_log_writer_free(feed->writer);
	tally_log_free(feed->log);
	tally_profile_free(feed->profile);
	close(feed->fd);
}

static void declare_events(struct feed *feed)
{
	const struct tally_log_event *event;
	for (; (event = tally_log_event(feed->log, feed->events_declared)); feed->events_declared++)
		check(tally_profile_add_event(feed->profile, event));
}

/* The profile gets records without their log, so that it names them as those of living programs. */
static void take_records(struct feed *feed)
{
	uint64_t lost_before = tally_log_info(feed->log)->lost;
	for (;;) {
		const struct tally_log_record *record;
		check(tally_log_next(feed->log, &record));
		if (!record)
			break;
		/* A stream names its events some records after it introduces them. */
		if (record->kind == TALLY_LOG_ALLOCATE || record->kind == TALLY_LOG_SAMPLE)
			declare_events(feed);
		feed->samples += record->kind == TALLY_LOG_SAMPLE;
		feed->throttles += record->kind == TALLY_LOG_THROTTLE;
		feed->mappings += record->kind == TALLY_LOG_MAP;
		/* Its notes would set all losses against the samples of one refresh. */
		if (record->kind != TALLY_LOG_LOST && record->kind != TALLY_LOG_THROTTLE)
			check(tally_profile_add(feed->profile, NULL, record));
	}
	feed->lost += tally_log_info(feed->log)->lost - lost_before;
}

static void read_back(struct feed *feed)
{
	char bytes[1 << 16];
	ssize_t got;
	for (off_t at = 0; (got = pread(feed->fd, bytes, sizeof(bytes), at)) > 0; at += got) {
		check(tally_log_feed(feed->log, bytes, (size_t)got));
		take_records(feed);
	}
	if (got < 0 || ftruncate(feed->fd, 0) != 0 || lseek(feed->fd, 0, SEEK_SET) != 0)
		fail("cannot read the buffer of samples: %s", strerror(errno));
}

void feed_pump(struct feed *feed)
{
	check(tally_recorder_drain(feed->recorder));
	read_back(feed);
}

/* A record is released by the next pass that logs something, so an idle target needs a mark. */
void feed_catch_up(struct feed *feed)
{
	struct tally_log_mark nothing = {.handle = TALLY_LOG_NO_HANDLE};
	feed_pump(feed);
	check(tally_recorder_mark(feed->recorder, TALLY_LOG_USER_DATA, -1, &nothing));
	feed_pump(feed);
}

void feed_finish(struct feed *feed)
{
	check(tally_recorder_finish(feed->recorder));
	read_back(feed);
	check(tally_log_feed(feed->log, "", 0));
	take_records(feed);
}

/* A new recorder learns from /proc what is still running, and so sheds all that has ended. */
void feed_forget(struct feed *feed)
{
	const struct tally_profile_info *info = tally_profile_info(feed->profile);
	if (info->place_count < MOST_PLACES && info->thread_count < MOST_THREADS &&
	    info->module_count < MOST_MODULES && feed->mappings < MOST_MAPPINGS) {
		tally_profile_clear(feed->profile);
		return;
	}
	feed_close(feed);
	feed->target.start_at_exec = false;
	check(feed_open(feed));
}
