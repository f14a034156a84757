/* Switching a site's counters on and off. */
#include "base/error.h"
#include "count/site.h"
#include "kernel/perf.h"

#include <errno.h>

static struct tally_error *switch_fd(int fd, bool on)
{
	int result = on ? tl_perf_enable(fd) : tl_perf_disable(fd);
	return result < 0 ? tl_system_error(-result, "cannot %s a counter", on ? "start" : "stop")
			  : NULL;
}

/* Moving it also enables it. The kernel refuses if anything else in the attribute differs. */
static struct tally_error *take_breakpoint(struct tl_slot *slot)
{
	struct perf_event_attr attr = slot->open->leader_attr;
	const struct tally_encoding *watched = &slot->group->host->public;
	attr.bp_type = watched->breakpoint_type;
	attr.bp_addr = watched->config1;
	attr.bp_len = watched->config2;
	attr.disabled = 0;
	attr.enable_on_exec = 0; /* the exec clears it */
	int fd = slot->open->counters[0].fd, result = tl_perf_move_breakpoint(fd, &attr);
	if (result == -EINVAL && slot->open->leader_attr.enable_on_exec) {
		attr.enable_on_exec = 1;
		result = tl_perf_move_breakpoint(fd, &attr);
	}
	if (result < 0)
		return tl_system_error(-result, "cannot move a breakpoint to '%s'",
				       slot->group->counters->event->public.spec);
	slot->open->holder = slot->group;
	return NULL;
}

struct tally_error *tl_slot_switch(struct tl_slot *slot, bool on)
{
	if (slot->on == on)
		return NULL;
	if (on && slot->open->holder != slot->group)
		TL_TRY(take_breakpoint(slot));
	else
		TL_TRY(switch_fd(slot->open->counters[0].fd, on));
	slot->on = on;
	slot->uncollected = true;
	return NULL;
}

static struct tally_error *switch_clocks(struct tl_site *site, bool on)
{
	for (size_t i = 0; i < site->clock_count; i++)
		TL_TRY(switch_fd(site->clocks[i]->fd, on));
	return NULL;
}

struct tally_error *tl_site_start(struct tl_site *site, unsigned set)
{
	for (size_t i = 0; i < site->slot_count; i++) {
		unsigned own = site->slots[i].group->public.set;
		TL_TRY(tl_slot_switch(&site->slots[i], !own || own == set));
	}
	return switch_clocks(site, true);
}

struct tally_error *tl_site_stop(struct tl_site *site)
{
	TL_TRY(switch_clocks(site, false));
	for (size_t i = site->slot_count; i--;)
		TL_TRY(tl_slot_switch(&site->slots[i], false));
	return NULL;
}
