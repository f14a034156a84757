/*
 * Periods that change, and stops. The kernel reloads only one fixed period, so another is set when
 * an overflow is handed over. All of this may run in a signal handler.
 */
#include "base/random.h"
#include "base/util.h"
#include "sample/sampler.h"

#include <errno.h>

/* Added to a doubled period, so that it does not keep step with a loop as the old one may have. */
enum {
	BACK_OFF_ODDITY = 37
};

bool tl_is_steered(const struct tally_overflow_options *options)
{
	return options->stop || options->short_period || options->long_period ||
	       options->random_mask || options->min_interval_ns;
}

/*
 * Has the kernel stop the counter at its next overflow. Newer kernels never let a breakpoint that
 * they stopped count again, so one of those runs until its overflow is handed over.
 */
static int arm(struct tl_source *source)
{
	if (source->stream->attr.type == PERF_TYPE_BREAKPOINT)
		return 0;
	/* A member may be enabled at any time, since it waits for its leader. */
	if (source->position)
		return tl_perf_refresh(source->fd);
	source->slot->one_shot = true;
	return 0;
}

struct tally_error *tl_steering_prepare(struct tl_source *source)
{
	const struct perf_event_attr *attr = &source->stream->attr;
	struct tl_sampled *sampled = source->stream->sampled;
	struct tl_steering *steering = &source->steering;
	const struct tally_overflow_options *options = &sampled->options;
	sampled->last_period = steering->period = attr->freq ? 0 : attr->sample_period;
	steering->short_period = options->short_period ? options->short_period : steering->period;
	steering->random = options->random_seed;
	source->slot->steered |= tl_is_steered(options);
	int result = options->stop ? arm(source) : 0;
	/* The exec would enable it with no limit. Until then the command is held, and counts
	 * nothing. */
	if (result == 0 && attr->enable_on_exec &&
	    atomic_exchange(&source->slot->one_shot, false) &&
	    (result = tl_perf_refresh(source->fd)) == 0)
		result = tl_perf_disable(source->fd);
	return result < 0 ? tl_system_error(-result, "cannot make a counter stop at its overflow")
			  : NULL;
}

static void hold(struct tl_source *source)
{
	source->slot->holds++;
	tl_slot_apply(source->slot);
}

static void let_go(struct tl_source *source)
{
	source->slot->holds--;
	tl_slot_apply(source->slot);
}

/* The group is held, so all that is in the ring belongs to earlier periods. */
static void begin_period(struct tl_source *source, uint64_t base)
{
	struct tl_steering *steering = &source->steering;
	struct tl_sampled *sampled = source->stream->sampled;
	uint64_t period = base + (tl_random(&steering->random) & sampled->options.random_mask);
	period = TL_MAX(period, tl_shortest_period(&source->stream->attr));
	steering->earlier_period = steering->period;
	steering->changed_at = tl_ring_head(&source->channel->ring);
	if (tl_perf_set_period(source->fd, period) == 0)
		sampled->last_period = steering->period = period;
}

static bool is_of_earlier_period(const struct tl_source *source)
{
	return tl_ring_tail(&source->channel->ring) < source->steering.changed_at;
}

static void back_off(struct tl_steering *steering, const struct tally_overflow_options *options,
		     uint64_t time_ns)
{
	uint64_t room = TL_MAX_PERIOD - options->random_mask;
	if (steering->last_ns && time_ns - steering->last_ns < options->min_interval_ns &&
	    steering->short_period + BACK_OFF_ODDITY < room / 2)
		steering->short_period = 2 * steering->short_period + BACK_OFF_ODDITY;
	steering->last_ns = time_ns;
}

void tl_steering_report(struct tl_source *source, uint64_t time_ns, struct tally_overflow *overflow)
{
	struct tl_steering *steering = &source->steering;
	struct tl_sampled *sampled = source->stream->sampled;
	if (source->stream->attr.sample_type & PERF_SAMPLE_PERIOD) {
		atomic_store_explicit(&sampled->last_period, overflow->period,
				      memory_order_relaxed);
		return;
	}
	bool earlier = is_of_earlier_period(source);
	overflow->period = earlier ? steering->earlier_period : steering->period;
	if (!earlier)
		back_off(steering, &sampled->options, time_ns);
	overflow->stopped = sampled->options.stop && !earlier;
	if (overflow->stopped && !steering->stopped) {
		hold(source);
		steering->stopped = true;
	}
}

void tl_steering_follow(struct tl_source *source)
{
	const struct tally_overflow_options *options = &source->stream->sampled->options;
	struct tl_steering *steering = &source->steering;
	if (!tl_is_steered(options) || options->stop || is_of_earlier_period(source))
		return;
	if (!options->random_mask && steering->short_period == steering->period)
		return;
	hold(source);
	begin_period(source, steering->short_period);
	let_go(source);
}

size_t tally_sampler_restart(struct tally_sampler *sampler)
{
	if (!tl_sampler_enter(sampler))
		return 0;
	int errnum = errno;
	size_t restarted = 0;
	for (size_t i = 0; i < sampler->source_count; i++) {
		struct tl_source *source = &sampler->sources[i];
		if (!atomic_exchange(&source->steering.stopped, false))
			continue;
		uint64_t period = source->stream->sampled->options.long_period;
		begin_period(source, period ? period : source->steering.short_period);
		arm(source);
		let_go(source);
		restarted++;
	}
	tl_sampler_leave(sampler);
	errno = errnum;
	return restarted;
}
