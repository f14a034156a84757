#include "base/notes.h"

#include "base/util.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct tally_error *tl_notes_add(struct tl_notes *notes, const char *format, ...)
{
	char *formatted;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&formatted, format, args);
	va_end(args);
	if (length < 0)
		return tl_no_memory();
	TL_AUTO_FREE char *text = formatted;
	for (size_t i = 0; i < notes->count; i++)
		if (strcmp(notes->texts[i], text) == 0)
			return NULL;
	char **slot = TL_PUSH(notes->texts, notes->count);
	if (!slot)
		return tl_no_memory();
	*slot = TL_TAKE(text);
	return NULL;
}

const char *tl_notes_get(const struct tl_notes *notes, size_t index)
{
	return index < notes->count ? notes->texts[index] : NULL;
}

void tl_notes_clear(struct tl_notes *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		free(notes->texts[i]);
	free(notes->texts);
	*notes = (struct tl_notes){0};
}
