/* Made-up machines and tables, and what a user goes on to do with their events and metrics. */
#ifndef TESTS_FUZZ_MACHINES_H
#define TESTS_FUZZ_MACHINES_H

#include "fuzz/fuzz.h"

enum {
	SKYLAKE,
	ALDER_LAKE,
	ZEN3,
	NEOVERSE_N1,
	RK3399,
	MACHINES
};

/* A new snapshot, with a few tracepoints. */
const char *made_snapshot(size_t machine);

/* The folder of tests/fuzz/tables that describes the machine. */
const char *made_tables(size_t machine);

/* These are opened once. */
struct tally_machine *made_machine(size_t machine);
struct tally_catalog *made_catalog(size_t machine);

/* Reads the encodings, and plans them. */
void use_events(struct tally_events *events);

/* Adds the metrics, evaluates them and their recipes, and compares the two. */
void use_metrics(struct tally_catalog *catalog, const char *names);

/* Lists the events of a kind and adds some; then uses top-down and the family "extra". */
void use_catalog(struct tally_machine *machine, const char *tables, const char *kind);

/* Does that on each machine that the imported tables describe. Sound ones give no error. */
void use_index(bool sound);

/* Counts of every status. */
void make_readings(struct tally_reading *readings, size_t count);

#endif
