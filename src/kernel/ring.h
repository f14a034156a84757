/* A ring that the kernel writes an event's records to. */
#ifndef TL_KERNEL_RING_H
#define TL_KERNEL_RING_H

#include "kernel/perf.h"

#include <stdint.h>

struct tl_ring {
	struct perf_event_mmap_page *page;
	size_t pages;
};

/* `pages` is a power of two. Returns a negative errno on failure. */
int tl_ring_map(int fd, size_t pages, struct tl_ring *ring);
void tl_ring_unmap(struct tl_ring *ring);

/*
 * Takes the next record out of the ring and gives its size, or 0 if there is none. Copies as much
 * of it as fits, in one piece even where it wraps.
 */
size_t tl_ring_take(struct tl_ring *ring, void *record, size_t room);

/* The bytes that the kernel can still write. */
size_t tl_ring_room(const struct tl_ring *ring);

#endif
