/* Which processor this is. The files under arch/ implement it. */
#ifndef TARE_KERNEL_CPU_H
#define TARE_KERNEL_CPU_H

enum { CPU_VENDOR_SIZE = 16, CPU_TEXT_SIZE = 64, LAST_STEPPING = 15 };

struct cpu_identity {
  char vendor[CPU_VENDOR_SIZE]; /* "GenuineIntel", "arm", or "" */
  unsigned family, model;       /* on Arm, the implementer and the part */
  unsigned stepping;            /* on x86, where it alone tells Cascade Lake from Skylake-SP */
};

enum { ANY_CPU = -1 }; /* for where all cores are alike */

/* The answer depends on `cpu` only on Arm, where types of core have part numbers of their own. */
struct cpu_identity arch_cpu_identity(int cpu);

/* These give "" if there is none. */
void arch_cpu_name(char name[CPU_TEXT_SIZE]);
void arch_hypervisor(char name[CPU_TEXT_SIZE]);

#endif
