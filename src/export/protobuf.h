/* Encoding protocol buffers. Zeroed, a buffer is empty. */
#ifndef TL_EXPORT_PROTOBUF_H
#define TL_EXPORT_PROTOBUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tl_protobuf {
	uint8_t *bytes;
	size_t size, capacity;
	bool no_memory; /* all later writing does nothing */
};

/* A bare number, as in a packed list. */
void tl_protobuf_varint(struct tl_protobuf *buffer, uint64_t value);
void tl_protobuf_number(struct tl_protobuf *buffer, unsigned field, uint64_t value);
void tl_protobuf_bytes(struct tl_protobuf *buffer, unsigned field, const void *bytes, size_t size);

/* These enclose a message or a packed list. The second takes what the first gave. */
size_t tl_protobuf_begin(struct tl_protobuf *buffer, unsigned field);
void tl_protobuf_end(struct tl_protobuf *buffer, size_t start);

#endif
