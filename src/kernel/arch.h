/* What differs between CPUs. A file in arch/ implements it for each. */
#ifndef TARE_KERNEL_ARCH_H
#define TARE_KERNEL_ARCH_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <tare/tare.h>

#if defined(TARE_HAS_USER_READ) && defined(__x86_64__)
#define ARCH_X86_64 1
#define ARCH_USER_PATH TARE_PATH_RDPMC

/* The clock that the kernel's page converts to time. */
static inline uint64_t arch_cycles(void) {
  return __builtin_ia32_rdtsc();
}

static inline void arch_fence(void) {
  __asm__ volatile("lfence" ::: "memory");
}

/* Takes a line of memory out of every cache. */
static inline void arch_evict(const volatile char *line) {
  __asm__ volatile("clflush (%0)" : : "r"(line) : "memory");
}

#elif defined(TARE_HAS_USER_READ)
#define ARCH_ARM64 1
#define ARCH_USER_PATH TARE_PATH_MRS

static inline uint64_t arch_cycles(void) {
  uint64_t cycles;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
  return cycles;
}

static inline void arch_fence(void) {
  __asm__ volatile("isb" ::: "memory");
}

static inline void arch_evict(const volatile char *line) {
  __asm__ volatile("dc civac, %0\ndsb sy" : : "r"(line) : "memory");
}

#else
#define ARCH_OTHER 1
#define ARCH_USER_PATH TARE_PATH_SYSCALL

static inline uint64_t arch_cycles(void) {
  return 0;
}

static inline void arch_fence(void) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static inline void arch_evict(const volatile char *line) {
  (void)line;
}

static inline struct tare_step tare_slot_step(const struct tare_slot **cursor) {
  ++*cursor;
  return (struct tare_step){.seen = 1}; /* never good */
}
#endif

/* These keep earlier stores, or loads, ahead of later ones as other CPUs see them. */
static inline void order_stores(void) {
#if defined(ARCH_ARM64)
  __asm__ volatile("dmb ishst" ::: "memory");
#elif defined(ARCH_X86_64)
  __asm__ volatile("" ::: "memory");
#else
  __sync_synchronize();
#endif
}

static inline void order_loads(void) {
#if defined(ARCH_ARM64)
  __asm__ volatile("dmb ishld" ::: "memory");
#else
  order_stores();
#endif
}

/* Marks a core event, before it is opened, as one to be read in user mode. */
void arch_request_user_access(struct perf_event_attr *attr);

/* For a set that will read in user mode: keeps the program alive if that is taken away. */
void arch_prepare_user_reads(void);

/* Why a mapped core event cannot be read in user mode, with the remedy; NULL if it can. */
const char *arch_user_access_obstacle(bool page_allows_it);

/* Whether a user-mode read is safe if the thread moves to another type of core. */
bool arch_reads_across_core_types(void);

#define NOT_READ INT64_MIN

#ifdef ARCH_X86_64
enum {
  SELECTOR_FIXED = 1 << 30,
  SELECTOR_METRICS = 1 << 29, /* packed fractions, not a count */
  /* What every type of Intel core has. */
  COMMON_GENERAL_COUNTERS = 6,
  COMMON_FIXED_COUNTERS = 3
};

/* Tells a slot, whose bias is a page's offset, how to read the counter for that page's nonzero
 * index. False if the counter needs read(). Inline, as a stop after a switch counts it. */
static inline bool arch_counter_source(uint32_t index, unsigned width, struct tare_slot *slot) {
  uint32_t selector = index - 1;
  if (selector & SELECTOR_METRICS || width == 0 || width > 64) return false;
  slot->selector = selector;
  slot->unused_bits = 64 - width;
  /* The offset is the count less the counter's last value, which is negative. After a read() the
   * kernel holds that value without its sign, and publishes it so when a throttled event resumes.
   */
  if ((int64_t)slot->bias < 0) slot->bias += UINT64_C(2) << (width - 1);
  return true;
}

/* How often user-mode reads have been found taken away. Older pages still offer them. */
extern unsigned arch_revocation_count __attribute__((visibility("hidden")));

static inline unsigned arch_revocations(void) {
  return __atomic_load_n(&arch_revocation_count, __ATOMIC_RELAXED);
}

/* Whether every type of core has the slot's counter. Reading one that the core lacks is a fault. */
static inline bool arch_every_core_has(const struct tare_slot *slot) {
  return slot->selector < COMMON_GENERAL_COUNTERS ||
         slot->selector - SELECTOR_FIXED < COMMON_FIXED_COUNTERS;
}

/* Whether the calling thread can use arch_read_guarded(). */
bool arch_can_guard(void);

/* Reads the slot's counter, less its bias, and never faults. Gives NOT_READ if the slot's lock is
 * no longer `seen`, or the thread was interrupted.
 */
int64_t arch_read_guarded(const volatile struct tare_slot *slot, uint32_t seen);
#else
bool arch_counter_source(uint32_t index, unsigned width, struct tare_slot *slot);

static inline unsigned arch_revocations(void) {
  return 0;
}

static inline bool arch_every_core_has(const struct tare_slot *slot) {
  (void)slot;
  return false;
}

static inline bool arch_can_guard(void) {
  return false;
}

static inline int64_t arch_read_guarded(const volatile struct tare_slot *slot, uint32_t seen) {
  (void)slot, (void)seen;
  return NOT_READ;
}
#endif

bool arch_is_virtual_machine(void);

#endif
