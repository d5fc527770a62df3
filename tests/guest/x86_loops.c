#include "x86_loops.h"

#include <fcntl.h>
#include <unistd.h>

__attribute__((noinline)) uint64_t branch_loop(uint64_t turns, uint64_t r15) {
  uint64_t stack;
  __asm__ volatile(
      ".irp n,8,9,10,11,12,13,14\nmov $100+\\n, %%r\\n\n.endr\n"
      "mov %2, %%r15\n"
      ".globl branch_loop_first, branch_loop_last\n"
      "branch_loop_first: dec %0\n"
      "branch_loop_last: jnz branch_loop_first\n"
      "mov %%rsp, %1"
      : "+r"(turns), "=r"(stack)
      : "r"(r15)
      : "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "cc");
  return stack;
}

uint32_t count_branch_loop(uint32_t selector, uint32_t turns) {
  uint32_t first, last;
  __asm__ volatile("rdpmc\nmov %%eax, %0\n1: dec %2\njnz 1b\nrdpmc"
                   : "=&r"(first), "=&a"(last), "+&r"(turns)
                   : "c"(selector)
                   : "rdx", "cc");
  return last - first;
}

__attribute__((noinline)) void read_zeros(int times, uint64_t r15) {
  static char zeros[1 << 16];
  int fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);
  __asm__ volatile(
      "mov %1, %%r15\n"
      "1: xor %%eax, %%eax\nsyscall\n"
      ".globl read_zeros_return\n"
      "read_zeros_return: dec %0\njnz 1b"
      : "+r"(times)
      : "r"(r15), "D"(fd), "S"(zeros), "d"(sizeof zeros)
      : "rax", "rcx", "r11", "r15", "memory", "cc");
  close(fd);
}

void addition_loop(uint64_t turns) {
  __asm__ volatile("pxor %%xmm0, %%xmm0\n1: addsd %%xmm0, %%xmm0\ndec %0\njnz 1b"
                   : "+r"(turns)
                   :
                   : "xmm0", "cc");
}
