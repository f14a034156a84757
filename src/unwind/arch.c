#include "unwind/arch.h"

#include <elf.h>
#include <stddef.h>
#include <string.h>

/* rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip */
static const struct tl_arch x86_64 = {
	.machine = EM_X86_64,
	.word = 8,
	.count = 17,
	.pc = 16,
	.sp = 7,
	.fp = 6,
	.link = 16,
	.preserved = 1 << 3 | 1 << 6 | 0xf << 12 | 1 << 16,
	.perf_numbers = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
	.trampoline.code = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}, /* mov $15,%rax; syscall */
	.trampoline.size = 9,
	.trampoline.second_at = 7,
	.trampoline.first_word = 5,
	.trampoline.words = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16},
};

/* eax, ecx, edx, ebx, esp, ebp, esi, edi, eip */
static const struct tl_arch x86_32 = {
	.machine = EM_386,
	.word = 4,
	.count = 9,
	.pc = 8,
	.sp = 4,
	.fp = 5,
	.link = 8,
	.preserved = 1 << 3 | 0xf << 5,
	.perf_numbers = {0, 2, 3, 1, 7, 6, 4, 5, 8},
};

#define IN_ORDER                                                                                  \
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, \
		25, 26, 27, 28, 29, 30, 31, 32

/* x0 to x30, sp, pc */
static const struct tl_arch arm64 = {
	.machine = EM_AARCH64,
	.word = 8,
	.count = 33,
	.pc = 32,
	.sp = 31,
	.fp = 29,
	.link = 30,
	.signs_pointers = true,
	.preserved = UINT64_C(0xfff) << 19,
	.perf_numbers = {IN_ORDER},
	.trampoline.code = {0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4}, /* mov x8,#139; svc #0 */
	.trampoline.size = 8,
	.trampoline.second_at = 4,
	.trampoline.first_word = 39,
	.trampoline.words = {IN_ORDER},
};

const struct tl_arch *tl_arch_find(const char *name, bool is_32_bit)
{
	if (strcmp(name, "x86_64") == 0 || strcmp(name, "amd64") == 0)
		return is_32_bit ? &x86_32 : &x86_64;
	if (strlen(name) == 4 && name[0] == 'i' && strcmp(name + 2, "86") == 0)
		return is_32_bit ? &x86_32 : NULL;
	if (strcmp(name, "aarch64") == 0 || strcmp(name, "arm64") == 0)
		return is_32_bit ? NULL : &arm64;
	return NULL;
}
