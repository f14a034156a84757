#include "common/output.h"

#include "common/fail.h"
#include "common/origin.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct output standard(FILE *stream)
{
	static char buffer[1 << 16];
	if (stream == stderr)
		setvbuf(stderr, buffer, _IOFBF, sizeof(buffer));
	const char *name = stream == stderr ? "standard error" : "standard output";
	return (struct output){stream, allocated(strdup(name)), false};
}

struct output output_open(const char *path, FILE *usual, bool append)
{
	if (!path)
		return standard(usual);
	if (strcmp(path, "/dev/stderr") == 0)
		return standard(stderr);
	if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
		return standard(stdout);
	char *name = expand_path(path);
	int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC | (append ? O_APPEND : 0), 0666);
	if (fd < 0)
		fail("cannot write to %s: %s", name, strerror(errno));
	return (struct output){allocated(fdopen(fd, append ? "a" : "w")), name, !append};
}

void output_begin(struct output *output)
{
	struct stat file;
	int fd = fileno(output->stream);
	if (output->stale && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_size &&
	    ftruncate(fd, 0) < 0)
		fail("cannot write to %s: %s", output->name, strerror(errno));
	output->stale = false;
}

void output_close(struct output *output)
{
	FILE *stream = output->stream;
	flush_or_fail(stream, output->name);
	if (stream != stderr && stream != stdout && fclose(stream) != 0)
		fail("cannot write to %s: %s", output->name, strerror(errno));
	free(output->name);
}
