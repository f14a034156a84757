/* Notes: things that a user should be told, each kept once. */
#ifndef TL_BASE_NOTES_H
#define TL_BASE_NOTES_H

#include "base/error.h"

struct tl_notes {
	char **texts;
	size_t count;
};

TL_PRINTF(2) struct tally_error *tl_notes_add(struct tl_notes *notes, const char *format, ...);
/* NULL past the end. */
const char *tl_notes_get(const struct tl_notes *notes, size_t index);
void tl_notes_clear(struct tl_notes *notes);

#endif
