#include "kernel/arch.h"

#ifdef ARCH_ARM64
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "kernel/cpu.h"
#include "kernel/firmware.h"
#include "kernel/host.h"
#include "kernel/signals.h"
#include "kernel/syscalls.h"

enum { CONFIG1_LONG = 1 << 0, CONFIG1_USER_ACCESS = 1 << 1 };
enum { COUNTERS = 32, READER_BYTES = 16, INSTRUCTION_BYTES = 4 };

#ifdef __ARM_FEATURE_BTI_DEFAULT
#define LANDING_PAD "hint #34\n"
#else
#define LANDING_PAD
#endif

/* A reader for each counter, in the order of the page's index. Each leaves the count in x17. */
extern const char arm64_readers[] __attribute__((visibility("hidden")));
__asm__(
    ".pushsection .text\n"
    ".balign 64\n"
    ".globl arm64_readers\n"
    ".hidden arm64_readers\n"
    ".type arm64_readers, %function\n"
    "arm64_readers:\n"
    ".irp "
    "n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,"
    "30\n" LANDING_PAD
    "mrs x17, pmevcntr\\n\\()_el0\nret\n.balign 16\n"
    ".endr\n" LANDING_PAD
    "mrs x17, pmccntr_el0\nret\n.balign 16\n"
    ".size arm64_readers, . - arm64_readers\n"
    ".popsection\n");

/* Clearing kernel.perf_user_access makes mrs illegal, yet leaves the pages as they were. Being
 * switched out once rewrites them, so the interrupted read sees a new lock and uses read(). */
static bool survive_revoked_access(const siginfo_t *info, void *context) {
  mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
  if (info->si_code <= 0 ||
      registers->pc - (uintptr_t)arm64_readers >= (uintptr_t)COUNTERS * READER_BYTES)
    return false;
  host_be_switched_out();
  registers->pc += INSTRUCTION_BYTES;
  return true;
}

void arch_request_user_access(struct perf_event_attr *attr) {
  /* Most cores chain two counters for 64 bits, which the kernel refuses with user access. */
  if (attr->config1 & CONFIG1_LONG) return;
  /* Not 64 bits: most cores give those on one counter alone, and the kernel extends 32 anyway. */
  attr->config1 |= CONFIG1_USER_ACCESS;
}

void arch_prepare_user_reads(void) {
  signal_catch(SIGILL, survive_revoked_access);
}

const char *arch_user_access_obstacle(bool page_allows_it) {
  if (!page_allows_it)
    return "this kernel or PMU has no user-mode reads; they came in Linux 5.17. An event with the "
           "term `long` has none either";
  /* The page claims access even while the setting denies it. */
  if (host_setting("perf_user_access", 1) == 0)
    return "kernel.perf_user_access is 0. Run `sudo sysctl kernel.perf_user_access=1`";
  return NULL;
}

bool arch_reads_across_core_types(void) {
  return false;
}

bool arch_counter_source(uint32_t index, unsigned width, struct tare_slot *slot) {
  if (index > COUNTERS || width != 32) return false;
  slot->reader = (uintptr_t)arm64_readers + (uintptr_t)(index - 1) * READER_BYTES;
  return true;
}

static const char *find_hypervisor(void) {
  struct firmware firmware;
  firmware_read(&firmware);
  return firmware_hypervisor(&firmware);
}

bool arch_is_virtual_machine(void) {
  return *find_hypervisor();
}

void arch_hypervisor(char name[CPU_TEXT_SIZE]) {
  snprintf(name, CPU_TEXT_SIZE, "%s", find_hypervisor());
}

static unsigned long read_midr(int cpu) {
  if (cpu == ANY_CPU && getauxval(AT_HWCAP) & HWCAP_CPUID) {
    unsigned long midr; /* the kernel answers the trap, for far less than a file of sysfs costs */
    __asm__ volatile("mrs %0, midr_el1" : "=r"(midr));
    return midr;
  }
  char path[96], text[32];
  snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/regs/identification/midr_el1",
           cpu == ANY_CPU ? 0 : cpu);
  return sys_read_file(path, text, sizeof text) > 0 ? strtoul(text, NULL, 16) : 0;
}

struct cpu_identity arch_cpu_identity(int cpu) {
  unsigned long midr = read_midr(cpu);
  return (struct cpu_identity){"arm", midr >> 24 & 0xff, midr >> 4 & 0xfff, 0};
}

void arch_cpu_name(char name[CPU_TEXT_SIZE]) {
  *name = '\0'; /* Arm cores have only numbers */
}
#endif
