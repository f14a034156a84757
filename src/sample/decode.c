/* From the kernel's records to messages, which point into them. */
#include "sample/sampler.h"

#include <string.h>

/* What follows a sample's header, and what ends every other record: see tl_attr_add_identity(). */
struct sample_start {
	struct perf_event_header header;
	uint64_t id, address;
	uint32_t pid, tid;
	uint64_t time;
};

struct record_end {
	uint32_t pid, tid;
	uint64_t time;
	uint32_t cpu, unused;
	uint64_t id;
};

struct mapping_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		} file;
		struct {
			uint8_t size, unused[3], bytes[20];
		} build_id;
	};
	uint32_t protection, flags;
	char path[];
};

struct name_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	char name[];
};

struct task_record {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
};

struct lost_record {
	struct perf_event_header header;
	uint64_t id, lost;
};

static const struct record_end *end_of(const struct perf_event_header *record)
{
	return (const void *)((const char *)record + record->size - sizeof(struct record_end));
}

uint64_t tl_record_id(const struct perf_event_header *record)
{
	const struct sample_start *sample = (const void *)record;
	return record->type == PERF_RECORD_SAMPLE ? sample->id : end_of(record)->id;
}

uint64_t tl_next_record_time(const struct tl_ring *ring)
{
	const struct perf_event_header *record = tl_ring_word(ring, 0);
	size_t offset = record->type == PERF_RECORD_SAMPLE
				? offsetof(struct sample_start, time)
				: record->size - sizeof(struct record_end) +
					  offsetof(struct record_end, time);
	return *(const uint64_t *)tl_ring_word(ring, offset);
}

static uint32_t first_half(const uint64_t *word)
{
	uint32_t half;
	memcpy(&half, word, sizeof(half));
	return half;
}

/* These read the fields of a sample from `word` on, and give the word after them. */

static const uint64_t *skip_reading(const uint64_t *word, uint64_t format)
{
	size_t each = tl_words_each(format);
	return word + (format & PERF_FORMAT_GROUP ? TL_WORD_COUNTS + word[TL_WORD_SIZE] * each
						  : TL_WORD_COUNTS - 1 + each);
}

static const uint64_t *read_lists(const uint64_t *word, uint64_t type,
				  struct tally_overflow *overflow)
{
	if (type & PERF_SAMPLE_CALLCHAIN) {
		overflow->chain_length = *word++;
		overflow->chain = word;
		word += overflow->chain_length;
	}
	if (type & PERF_SAMPLE_RAW) {
		overflow->raw_size = first_half(word);
		overflow->raw = (const char *)word + sizeof(uint32_t);
		word += (sizeof(uint32_t) + overflow->raw_size) / sizeof(*word);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		overflow->branch_count = *word++;
		overflow->branches = (const void *)word;
		word += overflow->branch_count * sizeof(*overflow->branches) / sizeof(*word);
	}
	return word;
}

static const uint64_t *read_user_state(const uint64_t *word, uint64_t mask,
				       struct tally_overflow *overflow)
{
	uint64_t abi = *word++;
	if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
		overflow->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
		overflow->registers = word;
		overflow->register_mask = mask;
		word += __builtin_popcountll(mask);
	}
	uint64_t room = *word++;
	if (room) {
		overflow->stack = word;
		word += room / sizeof(*word);
		overflow->stack_size = *word++;
	}
	return word;
}

static void decode_sample(const struct perf_event_attr *attr, const struct sample_start *start,
			  struct tl_decoded *decoded)
{
	struct tally_message *message = &decoded->message;
	struct tally_overflow *overflow = &decoded->overflow;
	unsigned mode = start->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	*overflow = (struct tally_overflow){
		.address = start->address,
		.in_kernel = mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_GUEST_USER,
		.exact = start->header.misc & PERF_RECORD_MISC_EXACT_IP};
	message->kind = TALLY_MESSAGE_OVERFLOW;
	message->overflow = overflow;
	message->pid = (pid_t)start->pid;
	message->tid = (pid_t)start->tid;
	message->time_ns = start->time;

	uint64_t type = attr->sample_type;
	const uint64_t *word = (const void *)(start + 1);
	if (type & PERF_SAMPLE_ADDR)
		overflow->data_address = *word++;
	message->cpu = (int)first_half(word++);
	overflow->period = type & PERF_SAMPLE_PERIOD ? *word++ : attr->sample_period;
	if (type & PERF_SAMPLE_READ) {
		decoded->reading = word;
		word = skip_reading(word, attr->read_format);
	}
	word = read_lists(word, type, overflow);
	if (type & PERF_SAMPLE_REGS_USER)
		word = read_user_state(word, attr->sample_regs_user, overflow);
	if (type & PERF_SAMPLE_WEIGHT) {
		overflow->latency = word[0];
		overflow->data_source = word[1];
	}
}

static void decode_mapping(const struct mapping_record *record, struct tl_decoded *decoded)
{
	struct tally_message_mapping *mapping = &decoded->mapping;
	*mapping = (struct tally_message_mapping){.start = record->start,
						  .length = record->length,
						  .offset = record->offset,
						  .protection = record->protection,
						  .flags = record->flags,
						  .path = record->path};
	/* The kernel can leave the flag set from the record that it wrote for another profiler. */
	if (decoded->message.stream->attr->build_id &&
	    record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		mapping->build_id = record->build_id.bytes;
		mapping->build_id_size = record->build_id.size;
	} else {
		mapping->major = record->file.major;
		mapping->minor = record->file.minor;
		mapping->inode = record->file.inode;
	}
	decoded->message.mapping = mapping;
}

static enum tally_message_kind decode_other(const struct perf_event_header *record,
					    struct tl_decoded *decoded)
{
	struct tally_message *message = &decoded->message;
	const struct name_record *named = (const void *)record;
	const struct task_record *task = (const void *)record;
	switch (record->type) {
	case PERF_RECORD_MMAP2:
		decode_mapping((const void *)record, decoded);
		return TALLY_MESSAGE_MAPPING;
	case PERF_RECORD_COMM:
		message->pid = (pid_t)named->pid; /* one thread may name another */
		message->tid = (pid_t)named->tid;
		message->name = named->name;
		return record->misc & PERF_RECORD_MISC_COMM_EXEC ? TALLY_MESSAGE_EXEC
								 : TALLY_MESSAGE_NAME;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		message->pid = (pid_t)task->pid;
		message->tid = (pid_t)task->tid;
		message->parent_pid = (pid_t)task->parent_pid;
		message->parent_tid = (pid_t)task->parent_tid;
		return record->type == PERF_RECORD_FORK ? TALLY_MESSAGE_FORK : TALLY_MESSAGE_EXIT;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return record->misc & PERF_RECORD_MISC_SWITCH_OUT ? TALLY_MESSAGE_SWITCH_OUT
								  : TALLY_MESSAGE_SWITCH_IN;
	case PERF_RECORD_LOST:
		message->lost = ((const struct lost_record *)(const void *)record)->lost;
		return TALLY_MESSAGE_LOST;
	case PERF_RECORD_THROTTLE:
		return TALLY_MESSAGE_THROTTLE;
	case PERF_RECORD_UNTHROTTLE:
		return TALLY_MESSAGE_UNTHROTTLE;
	default:
		return TALLY_MESSAGE_OTHER;
	}
}

void tl_decode_message(const struct tl_stream *stream, const struct perf_event_header *record,
		       struct tl_decoded *decoded)
{
	struct tally_message *message = &decoded->message;
	*message = (struct tally_message){
		.stream = &stream->public, .record = record, .record_size = record->size};
	decoded->reading = NULL;
	if (record->type == PERF_RECORD_SAMPLE) {
		decode_sample(&stream->attr, (const void *)record, decoded);
		return;
	}
	const struct record_end *end = end_of(record);
	message->pid = (pid_t)end->pid;
	message->tid = (pid_t)end->tid;
	message->cpu = (int)end->cpu;
	message->time_ns = end->time;
	message->kind = decode_other(record, decoded);
}
