/* Functions whose frames are known, for tests of call stacks. Each spins for `rounds`. */
#ifndef TESTS_FRAMES_H
#define TESTS_FRAMES_H

/* Without frame pointers: via_a>leaf and via_b>leaf, which work 3:1. */
void two_callers(long rounds);
/* Calls leaf with 100 KB of stack in use. */
void large_frame(long rounds);
/* Calls leaf from so many frames of its own. */
void recurse(long rounds, int depth);
/* aligned_frame>sized_frame>leaf: frames that the stack pointer does not lead out of. */
void aligned_frame(long rounds);
/* Raises a signal, whose handler is on_signal>leaf. */
void interrupted(long rounds);
/* Reads the clock through the PLT and the vDSO. */
void read_clock(long rounds);
/* Calls leaf through without_cfi, which has a frame pointer and no call-frame data. */
void around_bare_code(long rounds);
/* signed_frame>leaf, whose return address is signed where arm64 can do that. */
void signed_frame(long rounds);

#endif
