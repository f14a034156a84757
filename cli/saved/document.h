/*
 * Reading files of saved JSON, which hold one document or several. Every mistake ends the command
 * with the file's name. jansson is loaded at the first use, so that other commands start without
 * it.
 */
#ifndef CLI_SAVED_DOCUMENT_H
#define CLI_SAVED_DOCUMENT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct saved_file {
	const char *path;
	FILE *in;
	size_t documents; /* begun so far */
	struct json_t *root;
};

/* A value of the latest document. It and its texts last until the next one is read. */
struct node {
	const struct saved_file *file;
	struct json_t *json; /* NULL if it is absent or null */
	const char *key;
	const char *owner; /* the event, metric or region that messages name; or NULL */
};

/* "-" is standard input. */
struct saved_file saved_open(const char *path);
/* False past the last document, when the file is closed too. */
bool saved_next(struct saved_file *file, struct node *root);

/* The message is the file's name, a colon and the text. */
_Noreturn __attribute__((format(printf, 3, 4))) void
saved_refuse(const struct saved_file *file, const char *fix, const char *format, ...);
_Noreturn void node_damaged(struct node node, const char *complaint);

/* These take an absent node for an empty one. */
struct node node_at(struct node object, const char *key);
size_t node_length(struct node array);
struct node node_item(struct node array, size_t index);

/* Refuses an absent node. */
struct node node_needed(struct node object, const char *key);

const char *node_text(struct node node, const char *if_absent);
double node_real(struct node node, double if_absent);
uint64_t node_count(struct node node, uint64_t if_absent);
/* A mean of `runs` counts in units of `scale`, as the sum that it was. */
uint64_t node_sum(struct node node, uint64_t runs, double scale);

#endif
