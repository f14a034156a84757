/* A sample's fields. Every stored event has IDENTIFIER, IP, TID and TIME. */
#include "log/encode.h"

static void put_values(uint64_t format, size_t event, const struct tally_log_sample *sample,
		       struct tl_buffer *out)
{
	bool group = format & PERF_FORMAT_GROUP;
	const struct tally_log_value none = {.event = event};
	const struct tally_log_value *values = sample->value_count ? sample->values : &none;
	tl_put64(out, group ? sample->value_count : values->value);
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		tl_put64(out, sample->enabled_ns);
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		tl_put64(out, sample->running_ns);
	for (size_t i = 0; i < (group ? sample->value_count : 1); i++) {
		if (group)
			tl_put64(out, values[i].value);
		/* Readers take differences for each id, so counters must keep theirs. */
		tl_put64(out, values[i].id ? values[i].id : tl_own_id(values[i].event));
	}
}

static void put_user_state(const struct perf_event_attr *attr,
			   const struct tally_log_sample *sample, struct tl_buffer *out)
{
	if (attr->sample_type & PERF_SAMPLE_REGS_USER) {
		bool usable = sample->regs_abi && sample->regs_mask == attr->sample_regs_user;
		tl_put64(out, usable ? sample->regs_abi : PERF_SAMPLE_REGS_ABI_NONE);
		if (usable)
			tl_put(out, sample->regs,
			       8 * (size_t)__builtin_popcountll(sample->regs_mask));
	}
	if (!(attr->sample_type & PERF_SAMPLE_STACK_USER))
		return;
	tl_put64(out, tl_align8(sample->stack_size));
	tl_put(out, sample->stack, sample->stack_size);
	tl_put_zeros(out, -sample->stack_size % 8);
	if (sample->stack_size)
		tl_put64(out, sample->stack_size);
}

static void put_arrays(const struct perf_event_attr *attr, const struct tally_log_sample *sample,
		       struct tl_buffer *out)
{
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		tl_put64(out, sample->chain_length);
		tl_put(out, sample->chain, 8 * sample->chain_length);
	}
	if (attr->sample_type & PERF_SAMPLE_RAW) {
		size_t size = tl_align8(4 + sample->raw_size) - 4;
		tl_put32(out, (uint32_t)size);
		tl_put(out, sample->raw, sample->raw_size);
		tl_put_zeros(out, size - sample->raw_size);
	}
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		tl_put64(out, sample->branch_count);
		tl_put(out, sample->branches, sizeof(*sample->branches) * sample->branch_count);
	}
}

static void put_if(struct tl_buffer *out, uint64_t wanted, uint64_t value)
{
	if (wanted)
		tl_put64(out, value);
}

void tl_encode_sample(const struct tl_schema *stored, size_t event,
		      const struct tally_log_record *record, struct tl_buffer *out)
{
	const struct perf_event_attr *attr = &stored->events[event]->attr;
	const struct tally_log_sample *sample = &record->sample;
	uint64_t type = attr->sample_type;
	unsigned cut = (unsigned)sample->cut << TL_CUT_SHIFT & TL_CUT_MASK;
	tl_begin_record(out, PERF_RECORD_SAMPLE, (record->misc & ~(unsigned)TL_CUT_MASK) | cut);
	tl_put64(out, tl_own_id(event));
	tl_put64(out, sample->ip);
	tl_put_pair(out, record->pid, record->tid);
	tl_put64(out, record->time);
	put_if(out, type & PERF_SAMPLE_ADDR, sample->address);
	put_if(out, type & PERF_SAMPLE_CPU, (uint32_t)record->cpu);
	put_if(out, type & PERF_SAMPLE_PERIOD, sample->period);
	if (type & PERF_SAMPLE_READ)
		put_values(attr->read_format, event, sample, out);
	put_arrays(attr, sample, out);
	put_user_state(attr, sample, out);
	put_if(out, type & PERF_SAMPLE_WEIGHT, sample->weight);
	put_if(out, type & PERF_SAMPLE_DATA_SRC, sample->data_source);
	put_if(out, type & PERF_SAMPLE_TRANSACTION, sample->transaction);
	put_if(out, type & PERF_SAMPLE_PHYS_ADDR, sample->physical_address);
	put_if(out, type & PERF_SAMPLE_CGROUP, sample->cgroup);
}
