/* PAPI's clock in cycles: one that runs steadily at about the CPU's rate. */
#ifndef TARE_PAPI_CLOCK_H
#define TARE_PAPI_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

int cycles_mhz(void);

/* Cycles for each tick of arm64's system counter, times 2^32; 0 until it is known. */
extern uint64_t cycles_scale __attribute__((visibility("hidden")));

/* PAPI_get_real_cyc(), if that takes no call. */
static inline bool cycles_try(long long *cycles) {
#if defined(__x86_64__)
  *cycles = (long long)__builtin_ia32_rdtsc();
  return true;
#elif defined(__aarch64__)
  uint64_t ticks, scale = __atomic_load_n(&cycles_scale, __ATOMIC_RELAXED);
  if (!scale) return false;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  *cycles = (long long)((unsigned __int128)ticks * scale >> 32);
  return true;
#else
  (void)cycles;
  return false;
#endif
}

#endif
