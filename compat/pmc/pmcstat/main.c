#include "pmcstat/pmcstat.h"

#include <fcntl.h>
#include <pmclog.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

FILE *out;

#define LINK(name) .name = tally_##name,
struct profiling profiling = {PROFILING_CALLS(LINK)};

int profiling_load(void)
{
	return 0;
}

bool succeeded(int result)
{
	if (result >= 0)
		return true;
	const char *cause = pmc_error_np(), *fix = strchr(cause, '\n');
	char *message = allocated(strndup(cause, strcspn(cause, "\n")));
	print_error(&(struct tally_error){.message = message, .fix = fix ? fix + 1 : NULL});
	free(message);
	return false;
}

void must(int result)
{
	if (!succeeded(result))
		exit(EXIT_OWN_FAILURE);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

void warn_once(const char *format, ...)
{
	static void *said;
	char text[2048];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (tfind(text, &said, compare_texts))
		return;
	allocated(tsearch(allocated(strdup(text)), &said, compare_texts));
	fputs("pmcstat: WARNING: ", stderr);
	put_wrapped(stderr, text, strlen("pmcstat: WARNING: "));
}

FILE *open_output(const char *path)
{
	FILE *file = strcmp(path, "-") == 0 ? out : fopen(path, "we");
	if (!file)
		fail("cannot write to %s: %s", path, strerror(errno));
	return file;
}

void close_output(FILE *file, const char *path)
{
	flush_or_fail(file, path);
	if (file != out)
		fclose(file);
}

static void list_events(const char *words)
{
	struct tally_listing *listing;
	struct tally_listing_options options = {.size = sizeof(options), .words = words};
	check(tally_catalog_list(owner.catalog, &options, &listing));
	if (words && !tally_listing_get(listing, 0))
		fail_with_fix("'pmcstat -L' lists the events", "no event matches '%s'", words);
	const struct tally_listed_event *event;
	for (size_t i = 0; (event = tally_listing_get(listing, i)); i++) {
		put_text(out, event->name);
		fputs(words ? ":\t" : "", out);
		put_text(out, words ? event->description : "");
		fputc('\n', out);
	}
	flush_or_fail(out, "the output");
	const char *note;
	for (size_t i = 0; !words && (note = tally_listing_note(listing, i)); i++)
		put_note(stderr, note);
	tally_listing_free(listing);
}

static void print_log(const char *path)
{
	int fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		fail("cannot open %s: %s", path, strerror(errno));
	void *parser = allocated(pmclog_open(fd));
	if (!print_records(parser))
		warn_once("the log is incomplete: it was cut short, or is still being written");
	pmclog_close(parser);
}

int main(int argc, char **argv)
{
	static struct request request;
	static char name[] = "pmcstat";
	program_name = argv[0] = name;
	survive_size_limit();
	read_request(argc, argv, &request);
	bool live = !request.log_from && !request.list && !request.describe;
	out = live && !request.top && !request.output ? stderr : stdout;
	if (request.output)
		out = open_output(request.output);
	if (out == stderr)
		setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
	if (!request.log_from || request.list || request.describe)
		owner.catalog = open_catalog(&request.catalog, &owner.machine);

	if (live)
		return run(&request);
	if (request.list || request.describe) {
		list_events(request.describe);
	} else if (wants_profile(&request)) {
		struct analysis analysis;
		analysis_begin(&analysis, &request);
		analysis_end(&analysis);
	} else {
		print_log(request.log_from);
	}
	return 0;
}
