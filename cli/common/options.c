#include "common/options.h"

#include "common/fail.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	int before = optind, option = getopt_long(argc, argv, letters, options, NULL);
	if (option != '?' && option != ':')
		return option;
	char fix[64], letter[] = {'-', (char)optopt, '\0'};
	snprintf(fix, sizeof(fix), "'%s%s --help' lists the options",
		 strcmp(argv[0], program_name) == 0 ? "" : "tally ", argv[0]);
	const char *word = argv[optind - 1];
	if (optind == before || strncmp(word, "--", 2) != 0)
		word = letter;
	if (option == ':')
		fail_with_fix(fix, "%s needs a value", word);
	if (word != letter && optopt)
		fail_with_fix(fix, "%.*s takes no value", (int)strcspn(word, "="), word);
	fail_with_fix(fix, "unknown or ambiguous option %s", word);
}

int parse_choice(const char *flag, const char *text, const char *const *choices)
{
	char fix[256] = "choose one of:";
	for (int i = 0; choices[i]; i++) {
		if (strcasecmp(choices[i], text) == 0)
			return i;
		size_t used = strlen(fix);
		snprintf(fix + used, sizeof(fix) - used, " %s", choices[i]);
	}
	fail_with_fix(fix, "%s cannot be '%s'", flag, text);
}

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

uint64_t parse_number(const char *flag, const char *text, uint64_t least, uint64_t most)
{
	char *end;
	errno = 0;
	uint64_t number = strtoull(text, &end, 10);
	if (errno || end == text || *skip_blanks(end) || strchr(text, '-') || number < least ||
	    number > most)
		fail("%s needs a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", flag,
		     least, most, text);
	return number;
}

uint64_t parse_duration(const char *flag, const char *text, uint64_t least_ms)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {{"", 1e6},    {"ns", 1},   {"us", 1e3},   {"ms", 1e6},  {"s", 1e9},
		     {"sec", 1e9}, {"m", 6e10}, {"min", 6e10}, {"h", 3.6e12}};
	const double year_ns = 365 * 24 * 3.6e12;
	char *end;
	double number = strtod(text, &end);
	const char *unit = skip_blanks(end);
	size_t length = strcspn(unit, " \t\r\n");
	for (size_t i = 0; end != text && i < sizeof(units) / sizeof(units[0]); i++) {
		if (strlen(units[i].name) != length ||
		    strncasecmp(units[i].name, unit, length) != 0 || *skip_blanks(unit + length))
			continue;
		double ns = number * units[i].ns;
		if (!(ns >= (double)least_ms * 1e6 && ns <= year_ns))
			fail("%s must be from %" PRIu64 " ms to a year, not '%s'", flag, least_ms,
			     text);
		return (uint64_t)ns;
	}
	fail_with_fix("write it as 250ms or 1.5s; a bare number is milliseconds",
		      "%s needs a time, not '%s'", flag, text);
}
