/*
 * A streaming JSON writer. jansson would not do: it has no unsigned 64-bit integers, and loading
 * it would slow every start.
 */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <tally/cpuset.h>

struct json {
	FILE *out;
	bool after_value;
};

/* A document is one line: an object that starts with "format": 1. */
struct json json_begin(FILE *out);
void json_end(struct json *json);

/* Within an array, the key is NULL. */
void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

void json_put_null(struct json *json, const char *key);
void json_put_bool(struct json *json, const char *key, bool value);
void json_put_count(struct json *json, const char *key, uint64_t value);
/* A number that is formatted already. */
void json_put_number(struct json *json, const char *key, const char *number);
/* A string such as "0x1c2". */
void json_put_hex(struct json *json, const char *key, uint64_t value);
/* These write null for NAN, infinity and NULL. Bad UTF-8 becomes U+FFFD. */
void json_put_real(struct json *json, const char *key, double value);
void json_put_text(struct json *json, const char *key, const char *text);
void json_put_cpus(struct json *json, const char *key, const struct tally_cpuset *cpus);

#endif
