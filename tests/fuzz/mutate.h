/* Mutations that keep an input's shape, where most of libFuzzer's own would only break it. */
#ifndef TESTS_FUZZ_MUTATE_H
#define TESTS_FUZZ_MUTATE_H

#include "fuzz/fuzz.h"

/* libFuzzer calls the first if a target defines it, and has the second. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Changes one string or number, or drops or repeats one object, and mostly leaves good JSON. */
size_t mutate_json(uint8_t *data, size_t size, size_t room, uint64_t seed);

/* Mostly changes the contents of one file of a bundle. */
size_t mutate_bundle(uint8_t *data, size_t size, size_t room, uint64_t seed);

/* Mostly changes a few bytes and moves none, for formats that are full of offsets. */
size_t mutate_in_place(uint8_t *data, size_t size, size_t room, uint64_t seed);

#endif
