/* CPUs whose hardware counters are read by read() alone. */
#include "kernel/arch.h"

#ifdef ARCH_OTHER
#include "kernel/cpu.h"

void arch_request_user_access(struct perf_event_attr *attr) {
  (void)attr;
}

void arch_prepare_user_reads(void) {}

const char *arch_user_access_obstacle(bool page_allows_it) {
  (void)page_allows_it;
  return "tare reads counters in user mode on x86-64 and arm64 only";
}

bool arch_reads_across_core_types(void) {
  return false;
}

bool arch_counter_source(uint32_t index, unsigned width, struct tare_slot *slot) {
  (void)index, (void)width, (void)slot;
  return false;
}

bool arch_is_virtual_machine(void) {
  return false;
}

struct cpu_identity arch_cpu_identity(int cpu) {
  (void)cpu;
  return (struct cpu_identity){0};
}

void arch_cpu_name(char name[CPU_TEXT_SIZE]) {
  *name = '\0';
}

void arch_hypervisor(char name[CPU_TEXT_SIZE]) {
  *name = '\0';
}
#endif
