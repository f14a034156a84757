/* The stacks of an export as one tree of named frames, in which equal paths are merged. */
#ifndef TL_EXPORT_CALLS_H
#define TL_EXPORT_CALLS_H

#include "export/export.h"
#include "export/numbering.h"

/* A site is a function, or a line of one. A node is a site under its parent, numbered before it. */
struct tl_calls {
	struct tl_pool files; /* the addresses of their paths */
	struct tl_pool lines; /* file, line */
	struct tl_pool sites; /* function, one of `lines` or TL_NONE */
	struct tl_pool nodes; /* parent or TL_NONE, site */
	uint32_t *node_of_stack;
};

struct tl_site {
	uint32_t function;
	uint32_t file, line; /* TL_NONE and 0 if unknown */
};

#define TL_AUTO_CALLS TL_CLEANUP(tl_calls_clear)

/* Without `by_line`, a function is one site. */
struct tally_error *tl_calls_build(struct tl_calls *calls, const struct tl_export *export,
				   bool by_line);
void tl_calls_clear(struct tl_calls *calls);

struct tally_error *tl_calls_add_site(struct tl_calls *calls,
				      const struct tally_profile_frame *frame, uint32_t *site);
struct tl_site tl_calls_site(const struct tl_calls *calls, size_t site);

static inline uint32_t tl_calls_parent(const struct tl_calls *calls, size_t node)
{
	return tl_first(&calls->nodes, node);
}

static inline uint32_t tl_calls_function(const struct tl_calls *calls, size_t node)
{
	return tl_first(&calls->sites, tl_second(&calls->nodes, node));
}

static inline const char *tl_calls_path(const struct tl_calls *calls, size_t file)
{
	return (const char *)(uintptr_t)tl_key(&calls->files, file);
}

#endif
