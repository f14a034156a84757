/* The parts of source files that the page quotes. */
#ifndef TL_EXPORT_EXCERPT_H
#define TL_EXPORT_EXCERPT_H

#include "export/calls.h"

/* Writes the page's "files", with the text around the lines of the sites. */
struct tally_error *tl_put_excerpts(const struct tl_export *export, const struct tl_calls *lines);

#endif
