/* What every public header needs. */
#ifndef TALLY_API_H
#define TALLY_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TALLY_API __attribute__((visibility("default")))

/* In place of an index: no event, no metric. */
#define TALLY_NONE SIZE_MAX

#ifdef __cplusplus
#define TALLY_BEGIN_DECLS extern "C" {
#define TALLY_END_DECLS }
#else
#define TALLY_BEGIN_DECLS
#define TALLY_END_DECLS
#endif

#endif
