/* The revision of an x86 model, which alone tells Cascade Lake from Skylake-SP. */
#ifndef TARE_KERNEL_STEPPING_H
#define TARE_KERNEL_STEPPING_H

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

enum { LAST_STEPPING = 15 };

static inline int arch_cpu_stepping(void) {
  unsigned signature = 0;
#if defined(__x86_64__) || defined(__i386__)
  unsigned unused[3];
  __cpuid(1, signature, unused[0], unused[1], unused[2]);
#endif
  return (int)(signature & LAST_STEPPING);
}

#endif
