/* One function's instructions and source lines, with their samples. Failures exit. */
#ifndef CLI_ANNOTATE_LISTING_H
#define CLI_ANNOTATE_LISTING_H

#include <stdio.h>
#include <tally/stacks.h>

struct instruction {
	uint64_t address;
	size_t size;  /* 0 without the code */
	char *text;   /* NULL if it was not decoded */
	char *target; /* the name of where it calls or jumps to, or NULL */
	struct tally_profile_amount amount;
	struct tally_profile_frame source; /* the innermost; its file may be NULL */
};

struct source_file {
	const char *path;
	char *text; /* NULL if it cannot be read */
	char **lines;
	size_t line_count;
};

struct source_line {
	const char *file;
	uint32_t line;
	struct tally_profile_amount amount;
};

struct listing {
	struct tally_profile *profile;
	uint32_t event, function, module;
	struct tally_profile_code code;
	struct tally_profile_amount amount;
	struct instruction *instructions; /* by address */
	struct source_line *lines;        /* those that have code, by file and line */
	struct source_file *files;
	char **notes;
	size_t instruction_count, line_count, file_count, note_count;
};

/* listing.c */
/* Takes the samples of the function around a place. `samples` has those of each place. */
void listing_begin(struct listing *listing, uint32_t place,
		   const struct tally_profile_amount *samples, size_t place_count);
/* Gives each instruction its line, and each line its samples. */
void listing_find_lines(struct listing *listing);
void listing_clear(struct listing *listing);
/* Takes over a malloc'ed text. */
void listing_note(struct listing *listing, char *note);
/* The part of the function's events. */
double listing_share(const struct listing *listing, struct tally_profile_amount amount);

/* decode.c: adds the instructions between the sampled ones, and the texts of all. */
void decode_listing(struct listing *listing, bool intel_syntax);

/* source.c. `folder` may be NULL. */
void read_sources(struct listing *listing, const char *folder);
/* NULL if there is none. */
const char *source_text(const struct listing *listing, const char *file, uint32_t line);

/* text.c and json.c */
void print_listing(const struct listing *listing, bool whole, FILE *out);
void print_listing_json(const struct listing *listing, FILE *out);

#endif
