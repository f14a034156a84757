#include "export/numbering.h"

#include "base/util.h"

struct tally_error *tl_number(struct tl_numbering *numbering, uint64_t key, uint32_t *number)
{
	/* The map holds no NULL, so it has each number plus one. */
	uintptr_t next = (uintptr_t)tl_map_get(&numbering->numbers, key);
	if (!next) {
		uint64_t *kept = TL_PUSH(numbering->keys, numbering->count);
		next = numbering->count;
		if (!kept || tl_map_put(&numbering->numbers, key, (void *)next))
			return tl_no_memory();
		*kept = key;
	}
	*number = (uint32_t)(next - 1);
	return NULL;
}

void tl_numbering_clear(struct tl_numbering *numbering)
{
	free(numbering->keys);
	tl_map_clear(&numbering->numbers, NULL);
	*numbering = (struct tl_numbering){0};
}
