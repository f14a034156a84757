#include "common/text.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Remembers the last answer: tables ask for every cell. */
static bool is_terminal(FILE *out)
{
	static int known_fd = -1;
	static bool answer;
	if (fileno(out) != known_fd) {
		known_fd = fileno(out);
		answer = isatty(known_fd);
	}
	return answer;
}

bool is_screen(FILE *out)
{
	if (!is_terminal(out))
		return false;
	const char *term = getenv("TERM");
	return !term || strcmp(term, "dumb") != 0;
}

const char *style(FILE *out, enum style which)
{
	static const char *const sequences[] = {
		[STYLE_PLAIN] = "\033[0m", [STYLE_STRONG] = "\033[1m",   [STYLE_FAINT] = "\033[2m",
		[STYLE_GOOD] = "\033[32m", [STYLE_CAUTION] = "\033[33m", [STYLE_BAD] = "\033[1;31m",
	};
	if (!is_screen(out))
		return "";
	const char *no_color = getenv("NO_COLOR");
	return no_color && *no_color ? "" : sequences[which];
}

size_t terminal_width(FILE *out)
{
	struct winsize size;
	return is_terminal(out) && ioctl(fileno(out), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

size_t utf8_decode(const char *text, size_t available, uint32_t *character)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	unsigned char lead = (unsigned char)text[0];
	*character = lead;
	if (lead < 0x80)
		return 1;
	size_t length = lead >= 0xf8   ? 0
			: lead >= 0xf0 ? 4
			: lead >= 0xe0 ? 3
			: lead >= 0xc0 ? 2
				       : 0;
	if (!length || length > available)
		return 0;
	uint32_t value = lead & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | ((unsigned char)text[i] & 0x3fU);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*character = value;
	return length;
}

size_t put_text_n(FILE *out, const char *text, size_t length)
{
	size_t columns = 0, pending = 0;
	for (size_t at = 0; at < length;) {
		uint32_t character;
		size_t bytes = utf8_decode(text + at, length - at, &character);
		if (bytes && character >= 0x20 && (character < 0x7f || character > 0x9f)) {
			at += bytes;
			columns++;
			continue;
		}
		if (out) {
			fwrite(text + pending, 1, at - pending, out);
			fprintf(out, "\\x%02x", (unsigned char)text[at]);
		}
		pending = ++at;
		columns += strlen("\\x00");
	}
	if (out)
		fwrite(text + pending, 1, length - pending, out);
	return columns;
}

size_t put_text(FILE *out, const char *text)
{
	return put_text_n(out, text, strlen(text));
}

void put_wrapped(FILE *out, const char *text, size_t indent)
{
	size_t width = terminal_width(out), column = indent;
	for (;;) {
		size_t length = strcspn(text, " \n");
		column += put_text_n(out, text, length);
		text += length;
		if (!*text)
			break;
		bool new_line = *text++ == '\n';
		if (new_line ||
		    (width > indent + 20 && column + 1 + strcspn(text, " \n") >= width)) {
			fprintf(out, "\n%*s", (int)indent, "");
			column = indent;
		} else {
			fputc(' ', out);
			column++;
		}
	}
	fputc('\n', out);
}

void put_note(FILE *out, const char *text)
{
	fprintf(out, "%snote:%s ", style(out, STYLE_CAUTION), style(out, STYLE_PLAIN));
	put_wrapped(out, text, strlen("note: "));
}
