/* Writing names. In every format, control characters and bad UTF-8 become \xNN. */
#ifndef TL_EXPORT_TEXT_H
#define TL_EXPORT_TEXT_H

#include <stdio.h>

enum tl_syntax {
	TL_PLAIN,
	TL_FOLDED, /* a semicolon, which parts frames, becomes a colon */
	TL_JSON,   /* within a string, which may itself be within a script element */
};

void tl_put_text(FILE *out, const char *text, enum tl_syntax syntax);

/* Writes `before` as it is, and then a JSON string. */
void tl_put_json(FILE *out, const char *before, const char *text);

/* What goes before an element of a JSON array. */
static inline const char *tl_comma(size_t index)
{
	return index ? "," : "";
}

#endif
