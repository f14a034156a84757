#include "export/protobuf.h"

#include <stdlib.h>
#include <string.h>

enum {
	WIRE_VARINT = 0,
	WIRE_LENGTH = 2,
	LONGEST_VARINT = 10
};

static void insert(struct tl_protobuf *buffer, size_t at, const void *bytes, size_t size)
{
	if (buffer->no_memory || !size)
		return;
	if (buffer->size + size > buffer->capacity) {
		size_t capacity = 2 * (buffer->size + size);
		uint8_t *larger = realloc(buffer->bytes, capacity);
		buffer->no_memory = !larger;
		if (!larger)
			return;
		buffer->bytes = larger;
		buffer->capacity = capacity;
	}
	memmove(buffer->bytes + at + size, buffer->bytes + at, buffer->size - at);
	memcpy(buffer->bytes + at, bytes, size);
	buffer->size += size;
}

static void insert_varint(struct tl_protobuf *buffer, size_t at, uint64_t value)
{
	uint8_t bytes[LONGEST_VARINT];
	size_t size = 0;
	for (; value >= 0x80; value >>= 7)
		bytes[size++] = (uint8_t)(value | 0x80);
	bytes[size++] = (uint8_t)value;
	insert(buffer, at, bytes, size);
}

void tl_protobuf_varint(struct tl_protobuf *buffer, uint64_t value)
{
	insert_varint(buffer, buffer->size, value);
}

void tl_protobuf_number(struct tl_protobuf *buffer, unsigned field, uint64_t value)
{
	tl_protobuf_varint(buffer, field << 3 | WIRE_VARINT);
	tl_protobuf_varint(buffer, value);
}

void tl_protobuf_bytes(struct tl_protobuf *buffer, unsigned field, const void *bytes, size_t size)
{
	size_t start = tl_protobuf_begin(buffer, field);
	insert(buffer, start, bytes, size);
	tl_protobuf_end(buffer, start);
}

size_t tl_protobuf_begin(struct tl_protobuf *buffer, unsigned field)
{
	tl_protobuf_varint(buffer, field << 3 | WIRE_LENGTH);
	return buffer->size;
}

void tl_protobuf_end(struct tl_protobuf *buffer, size_t start)
{
	insert_varint(buffer, start, buffer->size - start);
}
