#include "kernel/ring.h"

#include "base/util.h"

#include <string.h>

int tl_ring_map(int fd, size_t pages, struct tl_ring *ring)
{
	*ring = (struct tl_ring){.pages = pages};
	return tl_perf_map(fd, pages, &ring->page);
}

void tl_ring_unmap(struct tl_ring *ring)
{
	tl_perf_unmap(ring->page, ring->pages);
	ring->page = NULL;
}

/* Acquire pairs with the kernel's barrier between a record and the head that publishes it. */
static size_t waiting(const struct perf_event_mmap_page *page)
{
	return __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) - page->data_tail;
}

size_t tl_ring_take(struct tl_ring *ring, void *record, size_t room)
{
	struct perf_event_mmap_page *page = ring->page;
	if (!waiting(page))
		return 0;
	const char *data = (const char *)page + page->data_offset;
	size_t start = page->data_tail & (page->data_size - 1);
	/* Records are multiples of 8 bytes, so a header never wraps. */
	struct perf_event_header header;
	memcpy(&header, data + start, sizeof(header));
	size_t wanted = TL_MIN(header.size, room), first = TL_MIN(wanted, page->data_size - start);
	memcpy(record, data + start, first);
	memcpy((char *)record + first, data, wanted - first);
	__atomic_store_n(&page->data_tail, page->data_tail + header.size, __ATOMIC_RELEASE);
	return header.size;
}

size_t tl_ring_room(const struct tl_ring *ring)
{
	return ring->page->data_size - waiting(ring->page);
}
