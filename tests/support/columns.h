/* Reading pmcstat's table. */
#ifndef TESTS_COLUMNS_H
#define TESTS_COLUMNS_H

#include "support/shell.h"

/* Runs pmcstat, which must exit with 0. */
__attribute__((format(printf, 1, 2))) struct outcome pmcstat(const char *format, ...);

/* The text under a title, without blanks. Both count from 0. NULL past the last row. */
const char *cell_of(const char *table, size_t row, size_t column);

/* A cell that must be a number. */
uint64_t number_in(const char *table, size_t row, size_t column);
uint64_t sum_of_column(const char *table, size_t column);

#endif
