/*
 * Counts a loop of known length with libpmc: first with one PMC, and then with a group.
 *
 *	cc loop.c -lpmc
 */
#include <err.h>
#include <inttypes.h>
#include <pmc.h>
#include <stdio.h>

enum {
	INSTRUCTIONS = 20000000
};

static void loop(void)
{
	uint64_t rounds = INSTRUCTIONS / 2;
#if defined(__x86_64__)
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#else
	__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc");
#endif
}

static void must(int result)
{
	if (result < 0)
		errx(1, "%s", pmc_error_np());
}

static void count_alone(void)
{
	pmc_id_t pmc;
	pmc_value_t value;
	must(pmc_allocate("instructions,usr", PMC_MODE_TC, 0, PMC_CPU_ANY, &pmc, 0));
	must(pmc_start(pmc));
	loop();
	must(pmc_stop(pmc));
	must(pmc_read(pmc, &value));
	must(pmc_release(pmc));
	printf("alone: %" PRIu64 " instructions, for a loop of %d\n", value, INSTRUCTIONS);
}

static void count_in_a_group(void)
{
	const char *const events[] = {"instructions,usr", "unhalted-cycles,usr"};
	pmc_id_t pmcs[2];
	uint32_t group, count = 2;
	must(pmc_group_create(&group));
	for (int i = 0; i < 2; i++) {
		must(pmc_allocate_group(events[i], PMC_MODE_TC, 0, PMC_CPU_ANY, &pmcs[i], 0));
		must(pmc_group_add(group, pmcs[i], i == 0));
	}
	must(pmc_group_commit(group));
	must(pmc_start(pmcs[0]));
	loop();
	must(pmc_stop(pmcs[0]));

	struct pmc_group_member members[2];
	struct pmc_group_times times;
	must(pmc_group_read(pmcs[0], &count, members, &times));
	must(pmc_release(pmcs[0]));
	printf("group: %" PRIu64 " instructions and %" PRIu64 " cycles, in %" PRIu64 " of %" PRIu64
	       " ns\n",
	       members[0].pm_value, members[1].pm_value, times.pgt_running, times.pgt_enabled);
}

int main(void)
{
	must(pmc_init());
	count_alone();
	count_in_a_group();
	return 0;
}
