#include "kernel/arch/arch.h"

#ifdef ARCH_X86_64
#include <cpuid.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "kernel/cpu.h"
#include "support/span.h"
#include "support/text.h"

enum {
  SELECTOR_FIXED = 1 << 30,
  SELECTOR_METRICS = 1 << 29, /* packed fractions, not a count */
  /* What every type of Intel core has. rdpmc faults on a counter that the core lacks. */
  COMMON_GENERAL_COUNTERS = 6,
  COMMON_FIXED_COUNTERS = 3
};

void arch_request_user_access(struct perf_event_attr *attr) {
  (void)attr; /* mapping the page is the request */
}

const char *arch_user_access_obstacle(bool page_allows_it) {
  return page_allows_it ? NULL
                        : "the kernel does not allow rdpmc for this event. Check that "
                          "/sys/bus/event_source/devices/cpu*/rdpmc is 1";
}

bool arch_reads_across_core_types(void) {
  return true;
}

bool arch_counter_source(uint32_t index, unsigned width, bool several_core_types,
                         struct tare_slot *slot) {
  uint32_t selector = index - 1;
  if (selector & SELECTOR_METRICS || width == 0 || width > 64) return false;
  if (several_core_types && selector >= COMMON_GENERAL_COUNTERS &&
      selector - SELECTOR_FIXED >= COMMON_FIXED_COUNTERS)
    return false;
  slot->selector = selector;
  slot->unused_bits = 64 - width;
  /* The offset is the count less the counter's last value, which is negative. After a read() the
   * kernel holds that value without its sign, and publishes it so when a throttled event resumes.
   */
  if ((int64_t)slot->bias < 0) slot->bias += UINT64_C(2) << (width - 1);
  return true;
}

bool arch_is_virtual_machine(void) {
  unsigned a, b, c, d;
  return __get_cpuid(1, &a, &b, &c, &d) && c >> 31;
}

struct cpu_identity arch_cpu_identity(int cpu) {
  (void)cpu;
  unsigned signature, unused[3], vendor[3];
  __cpuid(0, unused[0], vendor[0], vendor[2], vendor[1]);
  __cpuid(1, signature, unused[0], unused[1], unused[2]);
  struct cpu_identity identity = {.family = signature >> 8 & 0xf, .model = signature >> 4 & 0xf};
  memcpy(identity.vendor, vendor, sizeof vendor);
  if (identity.family >= 6) identity.model |= signature >> 12 & 0xf0;
  if (identity.family == 0xf) identity.family += signature >> 20 & 0xff;
  return identity;
}

void arch_cpu_name(char name[CPU_TEXT_SIZE]) {
  unsigned words[13] = {0};
  for (unsigned i = 0; i < 12; i += 4)
    __get_cpuid(0x80000002 + i / 4, &words[i], &words[i + 1], &words[i + 2], &words[i + 3]);
  snprintf(name, CPU_TEXT_SIZE, "%s", text_trim((char *)words));
}

void arch_hypervisor(char name[CPU_TEXT_SIZE]) {
  static const char *const known[][2] = {
      {"KVM", "KVM"},  {"Microsoft Hv", "Hyper-V"}, {"VMware", "VMware"}, {"Xen", "Xen"},
      {"TCG", "QEMU"}, {"VBox", "VirtualBox"},      {"bhyve", "bhyve"}};
  *name = '\0';
  if (!arch_is_virtual_machine()) return;
  unsigned highest, signature[4] = {0};
  __cpuid(0x40000000, highest, signature[0], signature[1], signature[2]);
  const char *found = "unknown";
  for (size_t i = 0; i < COUNT_OF(known); i++)
    if (span_begins(span_of((const char *)signature), known[i][0])) found = known[i][1];
  snprintf(name, CPU_TEXT_SIZE, "%s", found);
}
#endif
