/* PAPI's clock in cycles: one that runs steadily at about the CPU's rate. */
#ifndef TARE_PAPI_CLOCK_H
#define TARE_PAPI_CLOCK_H

#include <stdint.h>

long long cycles_slowly(void);

/* The rate of cycles_now(). */
int cycles_mhz(void);

#if defined(__x86_64__)

static inline long long cycles_now(void) {
  return (long long)__builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

/* Cycles for each tick of the system counter, times 2^32; 0 until it is known. */
extern uint64_t cycles_scale __attribute__((visibility("hidden")));

static inline long long cycles_now(void) {
  uint64_t ticks, scale = __atomic_load_n(&cycles_scale, __ATOMIC_RELAXED);
  if (__builtin_expect(!scale, 0)) return cycles_slowly();
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return (long long)((unsigned __int128)ticks * scale >> 32);
}

#else

static inline long long cycles_now(void) {
  return cycles_slowly();
}

#endif
#endif
