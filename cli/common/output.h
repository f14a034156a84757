/* Where -o sends a result: a file, with %h, %r and %p expanded, or a standard stream. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

struct output {
	FILE *stream;
	char *name;
	bool stale; /* it may still hold an earlier result */
};

/*
 * Opening finds a bad path before any work is done; an old file is kept until the beginning.
 * Without a path the stream is `usual`. Each of these exits on failure.
 */
struct output output_open(const char *path, FILE *usual, bool append);
void output_begin(struct output *output);
void output_close(struct output *output);

#endif
