/* From the bytes of one record to its struct. */
#ifndef TL_LOG_DECODE_H
#define TL_LOG_DECODE_H

#include "log/schema.h"

/* A record whose size is known to be right. */
struct tl_frame {
	const char *body; /* what follows the header */
	uint32_t size;    /* of the body */
	uint32_t type;
	uint16_t misc;
};

/* Starts zeroed, but for the schema. */
struct tl_decoder {
	struct tl_schema *schema;
	bool swap;
	struct tally_log_record record;
	struct tl_buffer words, values; /* what the record points to, if not to the frame */
};

void tl_decoder_clear(struct tl_decoder *decoder);

/* The event of one of the kernel's records, or TALLY_NONE. */
size_t tl_frame_event(struct tl_decoder *decoder, const struct tl_frame *frame);
/* The time of any record, found without decoding it; 0 if it has none to be ordered by. */
uint64_t tl_frame_time(struct tl_decoder *decoder, const struct tl_frame *frame);

/* Fills decoder->record. False if the record makes no sense. */
bool tl_decode(struct tl_decoder *decoder, const struct tl_frame *frame, size_t event);
bool tl_decode_sample(struct tl_decoder *decoder, const struct perf_event_attr *attr,
		      struct tl_cursor *in);

/* False if the body is not one of our own records. Fills record->mark, whatever the kind. */
bool tl_decode_own(struct tl_cursor in, unsigned *kind, struct tally_log_record *record);
bool tl_decode_build_id(struct tl_cursor in, uint16_t misc, struct tally_log_map *map);

static inline bool tl_is_mark(unsigned kind)
{
	return kind >= TALLY_LOG_ALLOCATE && kind <= TALLY_LOG_USER_DATA;
}

#endif
