/*
 * The CPU time of planning 500 events for an Ice Lake server, beside that of resolving their
 * specs. No peer has a planner to compare with.
 */
#include <stdio.h>
#include <stdlib.h>
#include <tally/plan.h>
#include <time.h>
#include <unistd.h>

enum {
	EVENTS = 500,
	ROUNDS = 20
};

struct list {
	const char *name;
	int batch; /* events for each call; more than one are a metric's operands */
	int codes; /* how many different events there are */
};

static void must(struct tally_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "bench-plan: %s\n", error->message);
	exit(1);
}

static double cpu_ms(void)
{
	return 1e3 * (double)clock() / CLOCKS_PER_SEC;
}

static struct tally_machine *ice_lake(void)
{
	char path[] = "/tmp/tally-cpuinfo-XXXXXX";
	FILE *file = fdopen(mkstemp(path), "w");
	if (!file) {
		perror(path);
		exit(1);
	}
	for (int cpu = 0; cpu < 128; cpu++)
		fprintf(file,
			"processor: %d\nvendor_id: GenuineIntel\ncpu family: 6\nmodel: 106\n\n",
			cpu);
	fclose(file);
	struct tally_machine *machine;
	const struct tally_core_type *type;
	must(tally_machine_open(path, &machine));
	must(tally_machine_core_type(machine, 0, &type));
	unlink(path);
	return machine;
}

static struct tally_events *resolve(struct tally_catalog *catalog, struct list list)
{
	struct tally_events *events;
	must(tally_events_new(catalog, &events));
	struct tally_event_options options = {sizeof(options),
					      .flags = list.batch > 1 ? TALLY_EVENT_OPERANDS : 0};
	for (int i = 0; i < EVENTS;) {
		char specs[64], *end = specs;
		for (int j = 0; j < list.batch; j++, i++)
			end += sprintf(end, "%sr%x24", j ? "," : "", i * (i + 1) / 2 % list.codes);
		must(tally_events_add(events, specs, &options));
	}
	return events;
}

static void measure(struct tally_catalog *catalog, struct list list)
{
	double resolving = 0, planning = 0;
	size_t groups = 0;
	for (int round = 0; round < ROUNDS; round++) {
		double start = cpu_ms();
		struct tally_events *events = resolve(catalog, list);
		double middle = cpu_ms();
		struct tally_plan *plan;
		must(tally_plan_new(events, NULL, &plan));
		planning += cpu_ms() - middle;
		resolving += middle - start;
		while (tally_plan_group(plan, groups))
			groups++;
		tally_plan_free(plan);
		tally_events_free(events);
	}
	printf("%-28s %3zu groups in %.2f ms, %.1f times the time to resolve them\n", list.name,
	       groups, planning / ROUNDS, planning / resolving);
}

int main(void)
{
	struct tally_machine *machine = ice_lake();
	struct tally_catalog *catalog;
	must(tally_catalog_open(machine, NULL, &catalog));
	measure(catalog, (struct list){"500 loose events", 1, 256});
	measure(catalog, (struct list){"250 metrics of 2 events", 2, 256});
	measure(catalog, (struct list){"100 metrics of 5 events", 5, 128});
	tally_catalog_free(catalog);
	tally_machine_free(machine);
	return 0;
}
