/* The cheapest steady clock there is. Hot paths store ticks, and convert them only when needed. */
#ifndef TARE_KERNEL_TICKS_H
#define TARE_KERNEL_TICKS_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/arch.h"

enum { TICKS_SHIFT = 24 };

struct tick_rate {
  uint64_t scaled_ns; /* nanoseconds a tick, shifted up by TICKS_SHIFT */
  uint64_t window;    /* over this many ticks, the rate's error stays near a microsecond */
};

extern bool ticks_are_cycles __attribute__((visibility("hidden")));

/* Call once before the others; more calls do no harm. */
void ticks_init(void);

uint64_t ticks_clock_ns(void);

/* arch_cycles() and ticks_clock_ns() at one moment. */
struct clock_pair {
  uint64_t cycles, ns;
};

struct clock_pair ticks_both_clocks(void);

static inline uint64_t ticks_now(void) {
#ifdef ARCH_ARM64
  return arch_cycles();
#else
  return __builtin_expect(ticks_are_cycles, 1) ? arch_cycles() : ticks_clock_ns();
#endif
}

/* Whether ticks_now() is arch_cycles(). If not, it is ticks_clock_ns(). */
static inline bool ticks_use_cycles(void) {
#ifdef ARCH_ARM64
  return true;
#else
  return ticks_are_cycles;
#endif
}

/* Makes no system call. On x86-64 it is measured, and so improves as the process ages. */
struct tick_rate ticks_rate(void);

static inline uint64_t ticks_to_ns(uint64_t ticks, uint64_t scaled_ns) {
  uint64_t low = ticks & ((1U << TICKS_SHIFT) - 1);
  return (ticks >> TICKS_SHIFT) * scaled_ns + (low * scaled_ns >> TICKS_SHIFT);
}

#endif
