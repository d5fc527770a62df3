#include "kernel/arch.h"

#ifdef ARCH_X86_64
#include <cpuid.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#include "kernel/cpu.h"
#include "kernel/host.h"
#include "kernel/signals.h"
#include "support/slice.h"
#include "support/text.h"

enum { GENERAL_PROTECTION = 13 };

unsigned arch_revocation_count;
extern const char guarded_read_given_up[] __attribute__((visibility("hidden")));

/* The program's own fault may be in code that cannot be read, such as a JIT compiler's under a
 * protection key. The rest goes a byte at a time, as a shorter instruction may end its page. */
static size_t length_of_our_rdpmc(const volatile unsigned char *code) {
  if (!host_can_read((uintptr_t)code)) return 0;
  return code[0] == 0x3e && code[1] == 0x0f && code[2] == 0x33 ? 3 : 0;
}

/* Writing 0 to the PMU's rdpmc file makes the instruction fault, yet leaves the pages as they were.
 * Being switched out once changes their locks, so the interrupted read is done again by read(). */
static bool survive_revoked_access(const siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  if (info->si_code != SI_KERNEL || registers[REG_TRAPNO] != GENERAL_PROTECTION) return false;
  const char *code = (const char *)registers[REG_RIP];
  size_t length = length_of_our_rdpmc((const unsigned char *)code);
  if (!length && code != guarded_read_given_up) return false;
  __atomic_add_fetch(&arch_revocation_count, 1, __ATOMIC_RELAXED);
  host_be_switched_out();
  registers[REG_RIP] += (greg_t)length;
  return true;
}

void arch_request_user_access(struct perf_event_attr *attr) {
  (void)attr; /* mapping the page is the request */
}

void arch_prepare_user_reads(void) {
  signal_catch(SIGSEGV, survive_revoked_access);
}

const char *arch_user_access_obstacle(bool page_allows_it) {
  return page_allows_it ? NULL
                        : "the kernel does not allow rdpmc for this event. Check that "
                          "/sys/bus/event_source/devices/cpu*/rdpmc is 1";
}

bool arch_reads_across_core_types(void) {
  return true;
}

/* From glibc 2.35, which registers each thread for restartable sequences. */
extern const ptrdiff_t libc_rseq_offset __asm__("__rseq_offset") __attribute__((weak));

bool arch_can_guard(void) {
  if (!&libc_rseq_offset) return false;
  /* struct rseq's second word is the thread's CPU, and negative unless it is registered. */
  return ((const volatile int32_t *)(tare_thread_pointer() + (uintptr_t)libc_rseq_offset))[1] >= 0;
}

/* The check and the read are a restartable sequence, so the kernel calls them off if the thread
 * moves between the two. */
int64_t arch_read_guarded(const volatile struct tare_slot *slot, uint32_t seen) {
  uint64_t low, high;
  unsigned unused_bits = slot->unused_bits;
  __asm__ volatile(
      ".pushsection .data.rel.ro, \"aw\"\n"
      ".balign 32\n"
      "0: .long 0, 0\n" /* struct rseq_cs: the version and the flags */
      ".quad 1f, 2f - 1f, 3f\n"
      ".popsection\n"
      "lea 0b(%%rip), %%rax\n"
      "mov %%rax, %%fs:8(%[area])\n"
      "1: cmp %[seen], (%[lock])\n"
      "jne 3f\n"
      "rdpmc\n"
      "2: jmp 4f\n"
      ".byte 0x0f, 0xb9, 0x3d\n" /* makes glibc's signature part of an instruction */
      ".long 0x53053053\n"
      ".globl guarded_read_given_up\n"
      ".hidden guarded_read_given_up\n"
      "guarded_read_given_up:\n" /* where a signal finds it, after a fault too */
      "3: mov $-1, %%rdx\n"      /* which rdpmc never gives */
      "4:"
      : "=&a"(low), "=&d"(high)
      : "c"(slot->selector), [area] "r"(libc_rseq_offset), [seen] "r"(seen), [lock] "r"(slot->lock)
      : "cc", "memory");
  return high == UINT64_MAX ? NOT_READ
                            : (int64_t)((high << 32 | low) << unused_bits) >> unused_bits;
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
  struct cpu_identity identity = {.family = signature >> 8 & 0xf,
                                  .model = signature >> 4 & 0xf,
                                  .stepping = signature & LAST_STEPPING};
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
    if (slice_begins(slice_of((const char *)signature), known[i][0])) found = known[i][1];
  snprintf(name, CPU_TEXT_SIZE, "%s", found);
}
#endif
