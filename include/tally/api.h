/* Linkage of the public headers. */
#ifndef TALLY_API_H
#define TALLY_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TALLY_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define TALLY_BEGIN extern "C" {
#define TALLY_END }
#else
#define TALLY_BEGIN
#define TALLY_END
#endif

#endif
