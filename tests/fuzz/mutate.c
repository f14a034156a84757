#include "fuzz/mutate.h"

#include "fuzz/bundle.h"

#include <ctype.h>

enum {
	MAX_PIECE = 2048
};

struct piece {
	size_t start, length;
};

enum piece_kind {
	STRING, /* without its quotes */
	NUMBER,
	OBJECT,
};

static size_t string_length(const uint8_t *data, size_t size)
{
	size_t length = 0;
	while (length < size && data[length] != '"' && data[length] != '\n')
		length += data[length] == '\\' && length + 1 < size ? 2 : 1;
	return length;
}

static size_t number_length(const uint8_t *data, size_t size)
{
	size_t length = 0;
	while (length < size &&
	       (isalnum(data[length]) || (data[length] && strchr("+-.", data[length]))))
		length++;
	return length;
}

static size_t object_length(const uint8_t *data, size_t size)
{
	for (size_t at = 0, depth = 0; at < size; at++)
		if (data[at] == '{')
			depth++;
		else if (data[at] == '}' && --depth == 0)
			return at + 1;
	return 0;
}

/* Any piece of the kind, or else an empty one. Of strings, it prefers values to keys. */
static struct piece pick(const uint8_t *data, size_t size, enum piece_kind kind, uint64_t *seed)
{
	struct piece picked = {0};
	bool keys = random_below(seed, 4) == 0;
	for (size_t at = 0, seen = 0; at < size; at++) {
		struct piece piece = {at, 0};
		bool fits = false;
		if (data[at] == '"') {
			piece = (struct piece){at + 1, string_length(data + at + 1, size - at - 1)};
			at += piece.length + 1;
			fits = kind == STRING && keys == (at + 1 < size && data[at + 1] == ':');
		} else if (data[at] == '{') {
			fits = kind == OBJECT;
		} else if ((piece.length = number_length(data + at, size - at))) {
			at += piece.length - 1;
			fits = kind == NUMBER;
		}
		if (fits && random_below(seed, ++seen) == 0)
			picked = piece;
	}
	if (kind == OBJECT)
		picked.length = object_length(data + picked.start, size - picked.start);
	return picked.length < MAX_PIECE - 1 ? picked : (struct piece){0};
}

static size_t odd_number(uint8_t *text, uint64_t *seed)
{
	static const char *const numbers[] = {"0",
					      "1",
					      "2",
					      "3",
					      "-1",
					      "0.5",
					      "255",
					      "65536",
					      "4294967296",
					      "1e-300",
					      "1e100",
					      "-1e100",
					      "4e18",
					      "4611686018427387000",
					      "9223372036854775807",
					      "null",
					      "true",
					      "[]",
					      "{}",
					      "\"\""};
	const char *number = numbers[random_below(seed, TL_LENGTH(numbers))];
	return (size_t)(stpcpy((char *)text, number) - (char *)text);
}

static size_t replace(uint8_t *data, size_t size, struct piece old, const uint8_t *text,
		      size_t length)
{
	uint8_t *place = data + old.start;
	memmove(place + length, place + old.length, size - old.start - old.length);
	memcpy(place, text, length);
	return size - old.length + length;
}

size_t mutate_json(uint8_t *data, size_t size, size_t room, uint64_t seed)
{
	uint64_t way = random_below(&seed, 10);
	if (way >= 8)
		return LLVMFuzzerMutate(data, size, room);
	enum piece_kind kind = way < 4 ? STRING : way < 6 ? NUMBER : OBJECT;
	struct piece old = pick(data, size, kind, &seed);
	struct piece source = random_below(&seed, 4) ? old : pick(data, size, kind, &seed);
	uint8_t text[MAX_PIECE];
	size_t length = source.length;
	memcpy(text, data + source.start, length);
	if (kind == OBJECT && way == 6) {
		text[length++] = ',';
		old.length = 0;
	} else if (kind == OBJECT) {
		length = 0;
		old.length += old.start + old.length < size && data[old.start + old.length] == ',';
	} else if (source.start == old.start) {
		length = kind == NUMBER ? odd_number(text, &seed)
					: LLVMFuzzerMutate(text, length, sizeof(text));
	}
	for (size_t i = 0; kind == STRING && i < length; i++)
		if (text[i] < ' ' || text[i] > '~' || text[i] == '"')
			text[i] = (uint8_t)('#' + text[i] % 57);
	return size - old.length + length > room ? size : replace(data, size, old, text, length);
}

size_t mutate_bundle(uint8_t *data, size_t size, size_t room, uint64_t seed)
{
	uint8_t text[MAX_PIECE], *end = data + size, *file = NULL;
	size_t seen = 0;
	for (uint8_t *at = data; (at = memmem(at, (size_t)(end - at), MARK, strlen(MARK))); at++)
		if (random_below(&seed, ++seen) == 0)
			file = memchr(at + 1, '\n', (size_t)(end - at - 1));
	if (!file || random_below(&seed, 4) == 0)
		return LLVMFuzzerMutate(data, size, room);
	file++;
	uint8_t *next = memmem(file, (size_t)(end - file), MARK, strlen(MARK));
	struct piece old = {(size_t)(file - data),
			    TL_MIN((size_t)((next ? next : end) - file), sizeof(text))};
	memcpy(text, file, old.length);
	size_t length = random_below(&seed, 8) ? LLVMFuzzerMutate(text, old.length, sizeof(text))
					       : odd_number(text, &seed);
	return size - old.length + length > room ? size : replace(data, size, old, text, length);
}

size_t mutate_in_place(uint8_t *data, size_t size, size_t room, uint64_t seed)
{
	static const uint64_t extremes[] = {
		0, 1, 8, 0xffff, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX - 7, UINT64_MAX};
	uint64_t way = random_below(&seed, 5);
	size_t width = way == 1 ? (size_t)2 << random_below(&seed, 3) : 64;
	if (way == 0 || size < width)
		return LLVMFuzzerMutate(data, size, room);
	size_t at = random_below(&seed, size - width + 1);
	if (way == 1)
		memcpy(data + at / width * width,
		       &extremes[random_below(&seed, TL_LENGTH(extremes))], width);
	else
		LLVMFuzzerMutate(data + at, width, width);
	return size;
}
