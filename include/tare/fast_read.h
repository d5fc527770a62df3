/* The inline twin of tare_read(). Include <tare/tare.h>; nothing here is for direct use.
 * Define TARE_NO_INLINE to call the library instead. */
#ifndef TARE_FAST_READ_H
#define TARE_FAST_READ_H

#include "tare.h"

/* A set begins with a gate word, and has a slot for each value at TARE_SLOTS_OFFSET. The gate holds
 * the counted thread's pointer plus TARE_LAYOUT only while the slots give exact values. So one
 * comparison turns away other threads, forked children, stopped sets and other layouts. */
enum { TARE_LAYOUT = 0x10, TARE_SLOTS_OFFSET = 64, TARE_SLOT_LAST = 1 };

/* What the kernel's page said about a counter when its lock was `seen`. */
struct tare_slot {
  uint32_t seen;
  uint32_t flags;
  uint64_t source; /* x86-64: selector, and above it 64 - width. arm64: code that reads it. */
  const volatile uint32_t *lock;
  uint64_t bias; /* the page's offset, less the count at the start */
};

#define TARE_INLINE static __inline__ __attribute__((always_inline, unused))

#if !defined(TARE_NO_INLINE) && !defined(__clang_analyzer__)
#define TARE_HAS_INLINE 1

/* A call that ends a measurement goes through a pointer, which is filled in at load time. Through
 * the PLT, the first one would count the dynamic linker's search for it. */
#define TARE_BIND_EARLY(function, parameters, arguments)      \
  TARE_INLINE int function##_bound parameters {               \
    static __typeof__(function) *volatile address = function; \
    return address arguments;                                 \
  }
TARE_BIND_EARLY(tare_read, (struct tare_set * set, int64_t *values), (set, values))
TARE_BIND_EARLY(tare_stop, (struct tare_set * set, int64_t *values), (set, values))
TARE_BIND_EARLY(tare_accumulate, (struct tare_set * set, int64_t *totals), (set, totals))
#define tare_stop(...) tare_stop_bound(__VA_ARGS__)
#define tare_accumulate(...) tare_accumulate_bound(__VA_ARGS__)
#endif

#if (defined(__x86_64__) || defined(__aarch64__)) && defined(__LP64__)
#define TARE_HAS_USER_READ 1

/* tare_slot_read() loads `seen` first and the lock last. If the two agree, neither the kernel nor a
 * signal handler's refresh came between them. It returns -1 if not, else TARE_SLOT_LAST or 0. */
#ifdef __x86_64__

TARE_INLINE uintptr_t tare_thread_pointer(void) {
  uintptr_t pointer;
  __asm__ volatile("{movq %%fs:0, %0|mov %0, fs:0}" : "=r"(pointer));
  return pointer;
}

TARE_INLINE int tare_slot_read(const struct tare_slot *slot, int64_t *value) {
  const volatile struct tare_slot *in_order = slot;
  uint32_t seen = in_order->seen;
  uint64_t source = in_order->source, bias = in_order->bias, low, high;
  unsigned unused_bits = (unsigned)(source >> 32) & 63;
  __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"((uint32_t)source) : "memory");
  if (__builtin_expect(*slot->lock != seen, 0)) return -1;
  *value =
      (int64_t)(bias + (uint64_t)((int64_t)((high << 32 | low) << unused_bits) >> unused_bits));
  return (int)(slot->flags & TARE_SLOT_LAST);
}

#else

TARE_INLINE uintptr_t tare_thread_pointer(void) {
  uintptr_t pointer;
  __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
  return pointer;
}

/* A counter's number is part of the mrs instruction, hence the call. Counters are 32 bits wide. */
TARE_INLINE int tare_slot_read(const struct tare_slot *slot, int64_t *value) {
  uint64_t seen_and_flags, lock, count;
  __asm__ volatile(
      "ldp %[seen], x17, [%[slot]]\n\t"
      "ldp %[lock], %[count], [%[slot], #16]\n\t"
      "blr x17\n\t"
      "ldr %w[lock], [%[lock]]\n\t"
      "add %[count], %[count], w17, sxtw"
      : [seen] "=&r"(seen_and_flags), [lock] "=&r"(lock), [count] "=&r"(count)
      : [slot] "r"(slot)
      : "x17", "x30", "memory");
  if (__builtin_expect((uint32_t)lock != (uint32_t)seen_and_flags, 0)) return -1;
  *value = (int64_t)count;
  return (int)(seen_and_flags >> 32 & TARE_SLOT_LAST);
}

#endif

/* Returns whether all the slots were still good. */
TARE_INLINE int tare_slots_read(const struct tare_set *set, int64_t *values) {
  const struct tare_slot *slot =
      (const struct tare_slot *)(const void *)((const char *)set + TARE_SLOTS_OFFSET);
  int outcome;
  /* The compiler cannot see how many values the set has, and would warn about short arrays. */
  __asm__("" : "+r"(values));
  while ((outcome = tare_slot_read(slot++, values++)) == 0) {
  }
  return outcome > 0;
}

TARE_INLINE int tare_gate_is_open(const struct tare_set *set) {
  return __atomic_load_n((const uintptr_t *)(const void *)set, __ATOMIC_RELAXED) ==
         tare_thread_pointer() + TARE_LAYOUT;
}

#ifdef TARE_HAS_INLINE
TARE_INLINE int tare_read_inline(struct tare_set *set, int64_t *values) {
  if (__builtin_expect(set && values && tare_gate_is_open(set) && tare_slots_read(set, values), 1))
    return 0;
  return tare_read_bound(set, values);
}
#define tare_read(...) tare_read_inline(__VA_ARGS__)
#endif

#endif
#endif
