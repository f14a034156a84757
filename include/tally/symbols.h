/* Where to look for the files that give addresses their names. */
#ifndef TALLY_SYMBOLS_H
#define TALLY_SYMBOLS_H

#include <tally/api.h>

TALLY_BEGIN_DECLS

/* NULL chooses a field's default. The texts are copied. */
struct tally_symbol_options {
	size_t size;
	/* A copy of the recorded machine's files, in which recorded paths are looked up. */
	const char *root;
	/*
	 * A cache in perf's layout, and none for "". By default $PERF_BUILDID_DIR or ~/.debug, and
	 * then the copies that recorders kept.
	 */
	const char *build_id_cache;
	/* Folders of separate debug files, between colons, searched before /usr/lib/debug. */
	const char *debug_folders;
	/* A copy of the recorded kernel's /proc/kallsyms. */
	const char *kallsyms;
	/* Leaves C++ and Rust names as the linker has them. */
	bool mangled;
};

TALLY_END_DECLS

#endif
