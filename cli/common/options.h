/* Reading command-line options. Each function exits with a message on bad input. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <getopt.h>
#include <stdint.h>

/* getopt_long with our messages. `letters` starts with ":", or "+:" to stop at the first word. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* The index of `text` in a NULL-terminated list of choices, in any letter case. */
int parse_choice(const char *flag, const char *text, const char *const *choices);

uint64_t parse_number(const char *flag, const char *text, uint64_t least, uint64_t most);

/* Nanoseconds from "250", "10ms", "1.5 s" and the like. A bare number is milliseconds. */
uint64_t parse_duration(const char *flag, const char *text, uint64_t least_ms);

#endif
