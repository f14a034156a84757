/* Reading untrusted bytes in either byte order, and collecting bytes to write. */
#ifndef TL_LOG_BYTES_H
#define TL_LOG_BYTES_H

#include <byteswap.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A read past the end gives zeros and sets `overrun`, so one check at the end is enough. */
struct tl_cursor {
	const char *at, *end;
	bool swap, overrun;
};

static inline struct tl_cursor tl_cursor(const void *bytes, size_t size, bool swap)
{
	return (struct tl_cursor){.at = bytes, .end = (const char *)bytes + size, .swap = swap};
}

static inline size_t tl_left(const struct tl_cursor *in)
{
	return (size_t)(in->end - in->at);
}

/* Passes over `count` items, and gives the first; NULL if they are not all there. */
static inline const void *tl_take(struct tl_cursor *in, uint64_t count, size_t item_size)
{
	const char *first = in->at;
	if (count > tl_left(in) / item_size) {
		in->at = in->end;
		in->overrun = true;
		return NULL;
	}
	in->at += count * item_size;
	return first;
}

static inline void tl_take_copy(struct tl_cursor *in, void *copy, size_t size)
{
	const void *bytes = tl_take(in, size, 1);
	if (bytes)
		memcpy(copy, bytes, size);
}

static inline uint64_t tl_take64(struct tl_cursor *in)
{
	uint64_t value = 0;
	tl_take_copy(in, &value, sizeof(value));
	return in->swap ? bswap_64(value) : value;
}

static inline uint32_t tl_take32(struct tl_cursor *in)
{
	uint32_t value = 0;
	tl_take_copy(in, &value, sizeof(value));
	return in->swap ? bswap_32(value) : value;
}

static inline uint16_t tl_take16(struct tl_cursor *in)
{
	uint16_t value = 0;
	tl_take_copy(in, &value, sizeof(value));
	return in->swap ? bswap_16(value) : value;
}

/* The next `size` bytes, to be read on their own. */
struct tl_cursor tl_take_part(struct tl_cursor *in, uint64_t size);
/* Text up to a NUL; "" if there is none. */
const char *tl_take_text(struct tl_cursor *in);
/* Text after a 32-bit size that includes its NUL and padding. */
const char *tl_take_sized_text(struct tl_cursor *in);

/* Starts zeroed. Without memory it takes no more, and sets `failed`. */
struct tl_buffer {
	char *bytes;
	size_t size, capacity;
	bool failed;
};

/* Makes room for `more` bytes after the end. */
bool tl_buffer_reserve(struct tl_buffer *out, size_t more);
void tl_buffer_free(struct tl_buffer *out);
void tl_buffer_drop_front(struct tl_buffer *out, size_t size);

static inline void tl_put(struct tl_buffer *out, const void *bytes, size_t size)
{
	if (!size || (size > out->capacity - out->size && !tl_buffer_reserve(out, size)))
		return;
	memcpy(out->bytes + out->size, bytes, size);
	out->size += size;
}

static inline void tl_put64(struct tl_buffer *out, uint64_t value)
{
	tl_put(out, &value, sizeof(value));
}

static inline void tl_put32(struct tl_buffer *out, uint32_t value)
{
	tl_put(out, &value, sizeof(value));
}

void tl_put_zeros(struct tl_buffer *out, size_t size);
/* With its NUL. */
void tl_put_string(struct tl_buffer *out, const char *text);
void tl_put_sized_text(struct tl_buffer *out, const char *text);

static inline size_t tl_align8(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

#endif
