#include "export/text.h"

#include "base/util.h"

/* Unicode's well-formed sequences, less the C1 controls. Later bytes are from 0x80 to 0xbf. */
static const struct {
	unsigned char first_low, first_high, second_low, second_high, length;
} sequences[] = {
	{0xc2, 0xc2, 0xa0, 0xbf, 2}, {0xc3, 0xdf, 0x80, 0xbf, 2}, {0xe0, 0xe0, 0xa0, 0xbf, 3},
	{0xe1, 0xec, 0x80, 0xbf, 3}, {0xed, 0xed, 0x80, 0x9f, 3}, {0xee, 0xef, 0x80, 0xbf, 3},
	{0xf0, 0xf0, 0x90, 0xbf, 4}, {0xf1, 0xf3, 0x80, 0xbf, 4}, {0xf4, 0xf4, 0x80, 0x8f, 4},
};

/* The bytes of the first character, or 0 if it is not printable. */
static size_t printable_length(const unsigned char *text)
{
	if (text[0] < 0x7f)
		return text[0] >= ' ';
	for (size_t i = 0; i < TL_LENGTH(sequences); i++) {
		if (text[0] < sequences[i].first_low || text[0] > sequences[i].first_high ||
		    text[1] < sequences[i].second_low || text[1] > sequences[i].second_high)
			continue;
		size_t length = 2;
		while (length < sequences[i].length && (text[length] & 0xc0) == 0x80)
			length++;
		return length == sequences[i].length ? length : 0;
	}
	return 0;
}

static const char *replacement(char character, enum tl_syntax syntax)
{
	if (syntax == TL_FOLDED && character == ';')
		return ":";
	if (syntax != TL_JSON)
		return NULL;
	switch (character) {
	case '"':
		return "\\\"";
	case '\\':
		return "\\\\";
	case '\t':
		return "\\t";
	case '<':
		return "\\u003c";
	default:
		return NULL;
	}
}

void tl_put_text(FILE *out, const char *text, enum tl_syntax syntax)
{
	const char *unwritten = text;
	while (*text) {
		const char *instead = replacement(*text, syntax);
		size_t length = printable_length((const unsigned char *)text);
		if (length && !instead) {
			text += length;
			continue;
		}
		fwrite(unwritten, 1, (size_t)(text - unwritten), out);
		if (instead)
			fputs(instead, out);
		else
			fprintf(out, "%sx%02x", syntax == TL_JSON ? "\\\\" : "\\",
				(unsigned char)*text);
		unwritten = ++text;
	}
	fputs(unwritten, out);
}

void tl_put_json(FILE *out, const char *before, const char *text)
{
	fprintf(out, "%s\"", before);
	tl_put_text(out, text, TL_JSON);
	fputc('"', out);
}
