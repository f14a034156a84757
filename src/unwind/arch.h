/* What unwinding needs to know of an instruction set. Registers have DWARF's numbers. */
#ifndef TL_UNWIND_ARCH_H
#define TL_UNWIND_ARCH_H

#include <stdbool.h>
#include <stdint.h>

#define TL_MAX_REGISTERS 33

/* The code that ends a signal handler, and where it finds the interrupted registers. */
struct tl_trampoline {
	uint8_t code[9], size;
	uint8_t second_at;               /* the offset of its second instruction */
	uint16_t first_word;             /* above the stack pointer */
	uint8_t words[TL_MAX_REGISTERS]; /* for each register, from the first word on */
};

struct tl_arch {
	unsigned machine; /* EM_* */
	uint8_t word;     /* bytes */
	uint8_t count, pc, sp, fp;
	uint8_t link; /* holds the return address; `pc` where calls push it */
	bool signs_pointers;
	uint64_t preserved; /* a bit for each register that calls preserve, and for `link` */
	uint8_t perf_numbers[TL_MAX_REGISTERS];
	struct tl_trampoline trampoline;
};

/* For a machine as uname -m names it, and its 32-bit processes. NULL if unsupported. */
const struct tl_arch *tl_arch_find(const char *name, bool is_32_bit);

#endif
