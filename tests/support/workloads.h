// Work whose counts are known beforehand.
#ifndef TARE_TESTS_WORKLOADS_H
#define TARE_TESTS_WORKLOADS_H

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace support {

#if defined(__x86_64__) || defined(__aarch64__)
constexpr bool kSpinIsExact = true;
#else
constexpr bool kSpinIsExact = false;
#endif

// Retires `instructions` in user mode, plus a few for the call. Most are in rounds of 256, which
// an emulator runs many times faster than a tight loop.
__attribute__((noinline)) inline void spin(int64_t instructions) {
  int64_t rounds = instructions >> 8, pairs = (instructions & 255) >> 1;
#if defined(__x86_64__)
  __asm__ volatile(
      "jmp 2f\n1: .rept 254\nnop\n.endr\n2: dec %0\njns 1b\n"
      "3: dec %1\njns 3b"
      : "+r"(rounds), "+r"(pairs)
      :
      : "cc", "memory");
#elif defined(__aarch64__)
  __asm__ volatile(
      "b 2f\n1: .rept 254\nnop\n.endr\n2: subs %0, %0, #1\nb.pl 1b\n"
      "3: subs %1, %1, #1\nb.pl 3b"
      : "+r"(rounds), "+r"(pairs)
      :
      : "cc", "memory");
#else
  for (pairs += rounds * 128; pairs > 0; pairs--) __asm__ volatile("" : : : "memory");
#endif
}

inline int64_t thread_cpu_ns() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * INT64_C(1'000'000'000) + now.tv_nsec;
}

// Uses at least this much processor time, however busy the machine is.
inline void burn_cpu(int64_t ns) {
  const int64_t end = thread_cpu_ns() + ns;
  while (thread_cpu_ns() < end) spin(20'000);
}

inline void nap(int times = 1) {
  for (int i = 0; i < times; i++) usleep(200);
}

// Takes one user-mode page fault a page. A sanitizer's checks and its mmap() would add their own.
__attribute__((no_sanitize("address", "thread"))) inline void touch_pages(int64_t pages) {
  const int64_t page_size = sysconf(_SC_PAGESIZE);
  const auto size = static_cast<size_t>(pages * page_size);
  void *memory = reinterpret_cast<void *>(
      syscall(SYS_mmap, 0L, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L));
  if (memory == MAP_FAILED) abort();
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (int64_t i = 0; i < pages; i++) static_cast<volatile char *>(memory)[i * page_size] = 1;
  syscall(SYS_munmap, memory, size);
}

}  // namespace support

#endif
