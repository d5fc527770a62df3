/* The inline twin of tare_read(). Include <tare/tare.h>; nothing here is for direct use.
 * Define TARE_NO_INLINE to call the library instead. */
#ifndef TARE_FAST_READ_H
#define TARE_FAST_READ_H

#include "tare.h"

/* A set begins with a gate word, and has a slot for each value at TARE_SLOTS_OFFSET. The gate holds
 * the counted thread's pointer plus TARE_LAYOUT only while the slots give exact values. So one
 * comparison turns away other threads, forked children, stopped sets and other layouts. With
 * TARE_LAYOUT_FORMED in its place, the function at TARE_READER_OFFSET gives the values. */
enum { TARE_LAYOUT = 0x10, TARE_LAYOUT_FORMED = 0x20 };
enum { TARE_READER_OFFSET = 8, TARE_SLOTS_OFFSET = 64 };
typedef int tare_reader(struct tare_set *set, int64_t *values);
#define TARE_SLOT_LAST 0x80000000U /* of `flags`; the sign is the cheapest bit to test */

/* What the kernel's page said about a counter when its lock was `seen`. */
struct tare_slot {
  uint32_t seen;
  uint32_t flags;
#ifdef __x86_64__
  uint32_t selector, unused_bits; /* for rdpmc; 64 less the counter's width */
#else
  uint64_t reader; /* the address of code that reads the counter */
#endif
  const volatile uint32_t *lock;
  uint64_t bias; /* the page's offset, less the count at the start */
};

/* One reading of a slot. It is good if `lock` equals `seen`. */
struct tare_step {
  uint64_t count, bias;
  int64_t more; /* negative after the last slot */
  uint32_t seen, lock;
};

#define TARE_INLINE static __inline__ __attribute__((always_inline, unused))

#if !defined(TARE_NO_INLINE) && !defined(__clang_analyzer__)
#define TARE_HAS_INLINE 1

/* A hot call goes through a pointer that is filled in at load time. If it went through the PLT, the
 * first call would count the dynamic linker's search for the function. */
#define TARE_BIND_EARLY(function, parameters, arguments)      \
  TARE_INLINE int function##_bound parameters {               \
    static __typeof__(function) *volatile address = function; \
    return address arguments;                                 \
  }
TARE_BIND_EARLY(tare_read, (struct tare_set * set, int64_t *values), (set, values))
TARE_BIND_EARLY(tare_stop, (struct tare_set * set, int64_t *values), (set, values))
TARE_BIND_EARLY(tare_accumulate, (struct tare_set * set, int64_t *totals), (set, totals))
TARE_BIND_EARLY(tare_start, (struct tare_set * set), (set))
TARE_BIND_EARLY(tare_reset, (struct tare_set * set), (set))
TARE_BIND_EARLY(tare_details, (struct tare_set * set, struct tare_detail *details, size_t size),
                (set, details, size))
TARE_BIND_EARLY(tare_lap, (struct tare_set * set, struct tare_detail *details, size_t size),
                (set, details, size))
#define tare_start(...) tare_start_bound(__VA_ARGS__)
#define tare_reset(...) tare_reset_bound(__VA_ARGS__)
#define tare_stop(...) tare_stop_bound(__VA_ARGS__)
#define tare_accumulate(...) tare_accumulate_bound(__VA_ARGS__)
#define tare_details(...) tare_details_bound(__VA_ARGS__)
#define tare_lap(...) tare_lap_bound(__VA_ARGS__)
#endif

#if (defined(__x86_64__) || defined(__aarch64__)) && defined(__LP64__)
#define TARE_HAS_USER_READ 1

/* tare_slot_step() reads one slot and moves on to the next. It loads `seen` first and the lock
 * last: if the two agree, neither the kernel nor a signal handler's refresh came between them. */
#ifdef __x86_64__

TARE_INLINE uintptr_t tare_thread_pointer(void) {
  uintptr_t pointer;
  __asm__ volatile("{movq %%fs:0, %0|mov %0, fs:0}" : "=r"(pointer));
  return pointer;
}

TARE_INLINE struct tare_step tare_slot_step(const struct tare_slot **cursor) {
  typedef const volatile int64_t __attribute__((may_alias)) seen_and_flags;
  const volatile struct tare_slot *slot = *cursor;
  struct tare_step step;
  uint64_t low, high;
  unsigned unused_bits;
  step.more = *(seen_and_flags *)(const volatile void *)slot;
  step.seen = (uint32_t)step.more;
  /* The prefix does nothing. It tells the library's handler that a fault here is its own. */
  __asm__ volatile(".byte 0x3e\n\trdpmc" : "=a"(low), "=d"(high) : "c"(slot->selector) : "memory");
  unused_bits = slot->unused_bits;
  low = (uint64_t)((int64_t)((high << 32 | low) << unused_bits) >> unused_bits);
  /* Barriers order the last two loads. Were they volatile, each would take an instruction more. */
  __asm__ volatile("" : "+r"(low) : : "memory");
  step.bias = (*cursor)->bias;
  step.count = step.bias + low;
  __asm__ volatile("" : "+r"(*cursor) : : "memory"); /* or GCC moves it on early */
  step.lock = *(const uint32_t *)(uintptr_t)(*cursor)->lock;
  ++*cursor;
  return step;
}

#else

TARE_INLINE uintptr_t tare_thread_pointer(void) {
  uintptr_t pointer;
  __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
  return pointer;
}

/* A counter's number is part of the mrs instruction, hence the call. Counters are 32 bits wide. */
TARE_INLINE struct tare_step tare_slot_step(const struct tare_slot **cursor) {
  struct tare_step step;
  uint64_t seen_and_flags, lock;
  __asm__ volatile(
      "ldp %[seen], x17, [%[slot]], #32\n\t"
      "ldp %[lock], %[bias], [%[slot], #-16]\n\t"
      "blr x17\n\t"
      "ldr %w[lock], [%[lock]]\n\t"
      "add %[count], %[bias], w17, sxtw"
      : [slot] "+&r"(*cursor), [seen] "=&r"(seen_and_flags), [lock] "=&r"(lock),
        [bias] "=&r"(step.bias), [count] "=r"(step.count)
      :
      : "x17", "x30", "memory");
  step.seen = (uint32_t)seen_and_flags;
  step.lock = (uint32_t)lock;
  step.more = (int64_t)seen_and_flags;
  return step;
}

#endif

/* Returns whether all the slots were still good. If not, some values are void. */
TARE_INLINE int tare_slots_read(const struct tare_set *set, int64_t *values) {
  const struct tare_slot *slot =
      (const struct tare_slot *)(const void *)((const char *)set + TARE_SLOTS_OFFSET);
  struct tare_step step;
  /* The compiler cannot see how many values the set has, and would warn about short arrays. */
  __asm__("" : "+r"(values));
  do {
    step = tare_slot_step(&slot);
    *values++ = (int64_t)step.count;
    if (__builtin_expect(step.lock != step.seen, 0)) return 0;
  } while (step.more >= 0);
  return 1;
}

/* What the gate holds beside the calling thread's pointer. */
TARE_INLINE uintptr_t tare_gate_key(const struct tare_set *set) {
  uintptr_t gate = __atomic_load_n((const uintptr_t *)(const void *)set, __ATOMIC_RELAXED);
#ifdef __x86_64__
  __asm__ volatile("{subq %%fs:0, %0|sub %0, fs:0}" : "+r"(gate) : : "cc");
  return gate;
#else
  return gate - tare_thread_pointer();
#endif
}

TARE_INLINE tare_reader *tare_reader_of(const struct tare_set *set) {
  return *(tare_reader *const volatile *)(const void *)((const char *)set + TARE_READER_OFFSET);
}

#ifdef TARE_HAS_INLINE
TARE_INLINE int tare_read_inline(struct tare_set *set, int64_t *values) {
  if (__builtin_expect(set && values, 1)) {
    uintptr_t key = tare_gate_key(set);
    if (__builtin_expect(key == TARE_LAYOUT, 1)) {
      if (__builtin_expect(tare_slots_read(set, values), 1)) return 0;
    } else if (key == TARE_LAYOUT_FORMED) {
      return tare_reader_of(set)(set, values);
    }
  }
  return tare_read_bound(set, values);
}
#define tare_read(...) tare_read_inline(__VA_ARGS__)
#endif

#endif
#endif
