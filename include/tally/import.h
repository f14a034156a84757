/* Importing the vendors' tables of events and metrics, for every later catalogue of this user. */
#ifndef TALLY_IMPORT_H
#define TALLY_IMPORT_H

#include <tally/error.h>

TALLY_BEGIN_DECLS

/* One thing that an import met. It lasts only for the call that reports it. */
struct tally_imported {
	const char *path;
	const char *problem; /* why it was left out, or NULL for a table that is now in the index */
	size_t event_count, metric_count;
	bool fits_this_machine; /* some of this machine's cores use it */
};

typedef void tally_import_report(const struct tally_imported *imported, void *context);

/*
 * Adds the tables in a folder or file to the index in the user's data folder. They replace earlier
 * ones of the same publisher for the same CPUs. On error the index stays as it was; on success
 * `report`, which may be NULL, hears of each table.
 */
TALLY_API struct tally_error *tally_catalog_import(const char *path, tally_import_report *report,
						   void *context);

TALLY_END_DECLS

#endif
