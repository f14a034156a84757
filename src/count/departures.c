#include "base/util.h"
#include "count/meter.h"

#include <errno.h>

static void on_record(struct tally_meter *meter, const struct tl_watch *watch,
		      const struct tl_record *record)
{
	if (record->header.type != PERF_RECORD_READ || !meter->splitting)
		return;
	/* Only a leader gives the group's layout, with its own count first. */
	struct tl_slot *slot = watch->slot;
	size_t word = watch->position ? 0 : tl_count_word(slot->open->size, 0);
	for (struct tl_cell *cell = slot->cells; cell < slot->cells + slot->cell_count; cell++) {
		if (cell->position != watch->position)
			continue;
		struct tl_departure *departure = TL_PUSH(cell->departures, cell->departure_count);
		if (departure)
			*departure = (struct tl_departure){(pid_t)record->tid, record->words[word],
							   record->words[TL_WORD_RUNNING]};
		else
			meter->watches.overflowed = true;
	}
}

/*
 * The ring's owner must be in the same context as the counter, which before Linux 6.2 is another
 * one for hardware. It also keeps the kernel from swapping that context with a child's, where the
 * order of events differs and `inherit_stat` would exchange the counts of unlike events.
 */
static struct perf_event_attr owner_attr(const struct tally_meter *meter,
					 const struct tl_slot *slot)
{
	struct perf_event_attr attr = tl_dummy_attr(meter);
	if (!tl_group_is_software(slot->group))
		attr = tl_encoding_attr(slot->group->host, TALLY_MODE_USER);
	attr.exclude_guest = slot->open->leader_attr.exclude_guest;
	attr.precise_ip = 0;
	attr.disabled = 1;
	attr.inherit = attr.inherit_thread = 0;
	return attr;
}

static int watch_slot(struct tally_meter *meter, const struct tl_site *site, struct tl_slot *slot)
{
	size_t pages = meter->site_count <= 8 ? 8 : 1;
	int result = 0;
	for (size_t i = 0; result >= 0 && i < slot->open->size; i++) {
		struct tl_watch watch = {.on_record = on_record, .slot = slot, .position = i};
		result = tl_watches_open(&meter->watches, owner_attr(meter, slot), site->tid,
					 site->cpu);
		if (result >= 0)
			result = tl_watches_add(&meter->watches, watch, result, pages,
						slot->open->counters[i].fd);
	}
	return result;
}

struct tally_error *tl_departures_watch(struct tally_meter *meter)
{
	for (size_t i = 0; meter->splitting && i < meter->site_count; i++)
		for (size_t slot = 0; slot < meter->sites[i].slot_count; slot++) {
			int result =
				watch_slot(meter, &meter->sites[i], &meter->sites[i].slots[slot]);
			if (result >= 0)
				continue;
			/* The attach starts again: without splitting, unless a thread has ended. */
			meter->splitting = result == -ESRCH;
			return tl_system_error(-result, "cannot follow thread %d",
					       meter->sites[i].tid);
		}
	return NULL;
}

struct tally_error *tl_departures_give_up(struct tally_meter *meter, const char *why)
{
	meter->splitting = false;
	return tl_notes_add(&meter->notes,
			    "threads that start during the run are counted with the thread that "
			    "they descend from, because %s",
			    why);
}
