/* Vendors' tables as one core type of a snapshot sees them. */
#ifndef TESTS_TABLES_H
#define TESTS_TABLES_H

#include "event/vendor/vendor.h"
#include "support/snapshot.h"

struct core_view {
	struct tl_vendor *vendor;
	const struct tally_core_type *type;
};

/* A NULL `tables` is the imported ones. Close it with tl_vendor_free(view.vendor). */
struct core_view view_core(const char *snapshot, size_t core_type, const char *tables);

/* The terms of a table's event, its refusal, or "unknown". */
const char *terms_in(struct core_view view, const char *name);
/* The same for the first core type of a snapshot, with a view of its own. */
const char *terms_on(const char *snapshot, const char *tables, const char *name);
/* The error that the first look at the tables meets, or NULL. */
struct tally_error *error_on(const char *snapshot, const char *tables);

/* Points XDG_DATA_HOME at a new, empty folder, and returns the path of the index to come. */
const char *fresh_index(void);

/* A path within the public data's vendor-events. */
const char *published(const char *path);

const char *snapshot_intel(unsigned model, unsigned stepping);
const char *snapshot_amd(unsigned family, unsigned model);

/* As write_file(), with each ' turned into ". */
const char *write_json(const char *folder, const char *path, const char *text);

/* New folders with a mapfile and one table: in Linux's form for snapshot_zen3(), in Intel's for
 * snapshot_skylake(). */
const char *zen3_tables(const char *entries);
const char *skylake_tables(const char *entries);

/* A published table of x86 core events, and a CPU that it is for. */
struct x86_table {
	const char *path;
	unsigned family, model, stepping;
	const char *pmu;
};

/* Ends with a NULL path. */
extern const struct x86_table x86_tables[];

/* A snapshot with every format that any such CPU has, and the table's core type in it. */
const char *snapshot_for(const struct x86_table *table, size_t *core_type);

#endif
