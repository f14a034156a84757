/*
 * The inside of a sampler. Its meter opens the counters, through hooks that add sampling to their
 * attributes. Each attribute is a stream, and each descriptor a source, which writes to a channel.
 */
#ifndef TL_SAMPLE_SAMPLER_H
#define TL_SAMPLE_SAMPLER_H

#include "count/meter.h"
#include "kernel/ring.h"

#include <stdatomic.h>
#include <tally/sampler.h>

#define TL_MAX_PERIOD ((uint64_t)INT64_MAX)

/* One event of the list, over all attaches. Signal handlers of any thread add to its totals. */
struct tl_sampled {
	struct tally_overflow_options options;
	size_t resets[TL_MAX_GROUP]; /* what the options point to */
	_Atomic uint64_t kept, throttles, last_period, count_at_reset;
	_Atomic uint64_t periods; /* the sum over the kept samples */
	uint64_t lost;            /* in earlier attaches */
};

struct tl_stream {
	struct tally_sampler_stream public; /* first, so that a message leads back here */
	struct perf_event_attr attr;
	const struct tl_counter *counter; /* NULL for a tracker */
	struct tl_sampled *sampled;       /* NULL unless it overflows */
	unsigned set;
	uint64_t *ids;
};

/* The counts that a source's overflows carry. */
struct tl_counts {
	uint64_t enabled_ns, running_ns; /* at the previous overflow */
	struct tally_overflow_count *shown;
	struct tl_count_state {
		size_t event;
		uint64_t previous, at_reset;
		bool resets;
	} states[];
};

/* What changes a source's period. Only the reader of its channel touches it, or else a restart. */
struct tl_steering {
	uint64_t period;
	uint64_t earlier_period, changed_at; /* for records before that place in the ring */
	uint64_t short_period, random, last_ns;
	_Atomic bool stopped;
};

struct tl_source {
	uint64_t id; /* first, to search by */
	int fd, cpu;
	pid_t tid;
	struct tl_stream *stream;
	struct tl_channel *channel;
	struct tl_slot *slot; /* NULL for a tracker, whose descriptor is our own */
	size_t position;
	struct tl_counts *counts;
	struct tl_steering steering;
	uint64_t lost;              /* the most that the kernel has owned up to */
	_Atomic uint64_t announced; /* in LOST records that bear its id */
};

/* A ring, mapped through a dummy event so that it outlives any of the target's threads. */
struct tl_channel {
	pid_t tid; /* 0 if it serves all threads */
	int cpu, fd;
	struct tl_ring ring;
	size_t sample_bytes;     /* about the most that one takes */
	void *spare;             /* for a record that wraps */
	_Atomic bool busy;       /* someone is reading it */
	_Atomic bool overflowed; /* it may have been full at some time */
};

/* A channel's part in one drain. */
struct tl_cursor {
	struct tl_channel *channel;
	uint64_t due, end; /* records before `due` must go now, and those before `end` may */
	uint64_t time_ns;
};

struct tally_sampler {
	struct tl_hooks hooks; /* first, so that they lead back here */
	struct tally_meter *meter;
	struct tally_sampler_options options;
	struct tl_sampled **events;
	size_t event_count;
	int poller;

	/* The rest lasts from attach to detach. */
	_Atomic bool live;
	_Atomic unsigned visitors; /* signal handlers that found it live */
	struct tl_stream **streams;
	size_t stream_count;
	struct tl_source *sources; /* by id */
	size_t source_count;
	struct tl_channel *channels; /* by thread, then by CPU */
	size_t channel_count;
	struct tl_cursor *cursors;   /* one for each channel */
	struct tally_error *trouble; /* why the open hook failed, if the kernel was not the cause */
};

static inline struct tally_sampler *tl_sampler_of(struct tl_hooks *hooks)
{
	return (struct tally_sampler *)(void *)hooks;
}

static inline bool tl_stream_writes(const struct tl_stream *stream)
{
	return stream->sampled || !stream->counter;
}

/* sampler.c: makes room for events that have joined the list. */
struct tally_error *tl_sampler_update(struct tally_sampler *sampler);

/* attribute.c */
void tl_attr_add_identity(struct perf_event_attr *attr);
bool tl_is_timer(const struct perf_event_attr *attr);
uint64_t tl_shortest_period(const struct perf_event_attr *attr);
/* 0 where no fixed part of the count stands behind each sample. */
uint64_t tl_count_per_sample(const struct perf_event_attr *attr);
/* Turns the meter's attribute into all that the options wish for. */
struct tally_error *tl_stream_shape(struct tally_sampler *sampler, const struct tl_group *group,
				    struct tl_stream *stream);

/* stream.c */
struct tl_stream *tl_stream_add(struct tally_sampler *sampler, const struct perf_event_attr *attr);
struct tl_stream *tl_stream_find(const struct tally_sampler *sampler,
				 const struct tl_counter *counter);
int tl_stream_open(struct tl_hooks *hooks, const struct tl_group *group, size_t counter,
		   struct tl_attempt *attempt, int leader);
struct tally_error *tl_stream_refusal(struct tl_hooks *hooks, const struct tl_attempt *attempt,
				      int errnum);

/* source.c */
struct tally_error *tl_sources_open(struct tl_hooks *hooks);
void tl_sources_close(struct tl_hooks *hooks);
/* NULL if no source has the id. */
struct tl_source *tl_source_find(const struct tally_sampler *sampler, uint64_t id);
struct tally_error *tl_source_add(struct tally_sampler *sampler, struct tl_source source);

/* tracker.c: sources of the messages about tasks and mappings. */
struct tally_error *tl_trackers_open(struct tally_sampler *sampler);

/* channel.c */
struct tally_error *tl_channels_open(struct tally_sampler *sampler);
void tl_channels_close(struct tally_sampler *sampler);

/* decode.c */
struct tl_decoded {
	struct tally_message message;
	struct tally_overflow overflow;
	struct tally_message_mapping mapping;
	const uint64_t *reading; /* the words of PERF_SAMPLE_READ, or NULL */
};
uint64_t tl_record_id(const struct perf_event_header *record);
uint64_t tl_next_record_time(const struct tl_ring *ring);
void tl_decode_message(const struct tl_stream *stream, const struct perf_event_header *record,
		       struct tl_decoded *decoded);

/* counts.c */
struct tally_error *tl_counts_prepare(struct tally_sampler *sampler, struct tl_source *source);
void tl_counts_update(struct tally_sampler *sampler, struct tl_source *source,
		      const uint64_t *reading, struct tally_overflow *overflow);

/* steer.c: periods that change, and stops. */
bool tl_is_steered(const struct tally_overflow_options *options);
struct tally_error *tl_steering_prepare(struct tl_source *source);
/* Call these before and after the handler, while the overflow is next in its ring. */
void tl_steering_report(struct tl_source *source, uint64_t time_ns,
			struct tally_overflow *overflow);
void tl_steering_follow(struct tl_source *source);

/* deliver.c: brackets a signal handler's use of what lasts only until the detach. */
bool tl_sampler_enter(struct tally_sampler *sampler);
void tl_sampler_leave(struct tally_sampler *sampler);

/* totals.c: moves the losses of this attach to the events, with all that is still in the rings. */
void tl_totals_keep(struct tally_sampler *sampler);

#endif
