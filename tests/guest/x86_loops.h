/* x86-64 loops whose every instruction and register is known. */
#ifndef TARE_TESTS_X86_LOOPS_H
#define TARE_TESTS_X86_LOOPS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Two instructions a turn, the second a branch. They lie from `branch_loop_first` to
 * `branch_loop_last`. Meanwhile r8 to r14 hold 108 to 114, and r15 holds `r15`. Returns the stack
 * pointer that the loop had. */
uint64_t branch_loop(uint64_t turns, uint64_t r15);
extern const char branch_loop_first[], branch_loop_last[];

/* What the counter with this rdpmc selector counts from before such a loop to after it. Two more
 * instructions fall between. */
uint32_t count_branch_loop(uint32_t selector, uint32_t turns);

/* Reads 64 KiB of /dev/zero this often, with `r15` in that register. Each system call returns to
 * `read_zeros_return`. */
void read_zeros(int times, uint64_t r15);
extern const char read_zeros_return[];

/* One scalar double-precision addition a turn. */
void addition_loop(uint64_t turns);

#ifdef __cplusplus
}
#endif

#endif
