#include "lib/entry.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

int enter(void)
{
	take_lock();
	return 0;
}

void leave(int *locked)
{
	(void)locked;
	drop_lock();
}

/* A child owns nothing. It frees nothing either, since that work may be counted. */
static void start_child(void)
{
	owner.pmcs = NULL;
	owner.units = NULL;
	groups_forget();
	logfile_forget();
	drop_lock();
}

int pmc_init(void)
{
	LOCKED();
	static bool guards_forks;
	if (!guards_forks && pthread_atfork(take_lock, drop_lock, start_child) != 0)
		return no_memory();
	guards_forks = true;
	if (!owner.machine)
		TRY(adopt(tally_machine_open(NULL, &owner.machine)));
	return owner.catalog ? 0 : adopt(tally_catalog_open(owner.machine, NULL, &owner.catalog));
}

int check_initialized(void)
{
	return owner.catalog ? 0 : refuse(ENXIO, "call pmc_init() first");
}

int find_usable(pmc_id_t id, struct counter **pmc)
{
	if (!(*pmc = counter_find(id)))
		return refuse(EINVAL, "this process has no PMC %#x", id);
	if (!(*pmc)->unit)
		return refuse(EINVAL, "'%s' is not yet in a committed group", (*pmc)->spec);
	return 0;
}

int find_unit(pmc_id_t id, struct unit **unit)
{
	struct counter *pmc;
	TRY(find_usable(id, &pmc));
	*unit = pmc->unit;
	if (pmc == pmc->unit->members[0])
		return 0;
	return refuse(ENOTTY, "'%s' is a member of a group\nuse its leader, PMC %#x", pmc->spec,
		      pmc->unit->members[0]->id);
}
