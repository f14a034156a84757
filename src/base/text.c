#include "base/text.h"

#include "base/util.h"

#include <string.h>

char *tl_trim(char *text, const char *padding)
{
	text += strspn(text, padding);
	for (size_t length = strlen(text); length && strchr(padding, text[length - 1]);)
		text[--length] = '\0';
	return text;
}

void tl_plain_spaces(char *text)
{
	char *to = text;
	for (; *text; text++) {
		if (text[0] == '\xc2' && text[1] == '\xa0')
			*++text = ' ';
		*to++ = *text;
	}
	*to = '\0';
}

size_t tl_bom_length(const char *text)
{
	return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

/* Unicode's well-formed sequences. Later bytes are from 0x80 to 0xbf. */
static const struct {
	unsigned char first_low, first_high, second_low, second_high, length;
} sequences[] = {
	{0xc2, 0xdf, 0x80, 0xbf, 2}, {0xe0, 0xe0, 0xa0, 0xbf, 3}, {0xe1, 0xec, 0x80, 0xbf, 3},
	{0xed, 0xed, 0x80, 0x9f, 3}, {0xee, 0xef, 0x80, 0xbf, 3}, {0xf0, 0xf0, 0x90, 0xbf, 4},
	{0xf1, 0xf3, 0x80, 0xbf, 4}, {0xf4, 0xf4, 0x80, 0x8f, 4},
};

size_t tl_utf8_length(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;
	if (bytes[0] < 0x80)
		return 1;
	for (size_t i = 0; i < TL_LENGTH(sequences); i++) {
		if (bytes[0] < sequences[i].first_low || bytes[0] > sequences[i].first_high ||
		    bytes[1] < sequences[i].second_low || bytes[1] > sequences[i].second_high)
			continue;
		size_t length = 2;
		while (length < sequences[i].length && (bytes[length] & 0xc0) == 0x80)
			length++;
		return length == sequences[i].length ? length : 0;
	}
	return 0;
}
