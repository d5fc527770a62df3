/* The part of a set that the fast calls use. The kernel wipes its pages in a forked child, so the
 * child finds the gate closed. */
#ifndef TARE_COUNTERS_HOT_H
#define TARE_COUNTERS_HOT_H

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <tare/tare.h>

#include "kernel/arch.h"

/* A set has one state. state.c lists the changes that are legal. */
enum set_state {
  SET_FORKED = 0,  /* what a forked child finds */
  SET_NEW,         /* it has no values */
  SET_AWAITS_EXEC, /* the same, and the kernel will do the first enabling */
  SET_STOPPED,     /* its values lie between `base` and `end` */
  /* In the rest, the kernel is counting. */
  SET_STARTING, /* the baseline is moving, and all values are 0 to whoever looks */
  SET_RUNNING,
  SET_PARKED,     /* stopped, but the next start needs no system call */
  SET_PARKED_FAST /* the same, and `end` has yet to be worked out from `finals` */
};

/* An open gate holds the counted thread's identity plus one of these. */
enum gate_key {
  GATE_INLINE = TARE_LAYOUT,        /* each slot is a hardware counter, and is a value as it is */
  GATE_FORMED = TARE_LAYOUT_FORMED, /* any other set */
  GATE_PARKED = 1                   /* added to either while the set is parked */
};

enum {
  GATE_CLOSED = 0,
  GATE_BUSY = 1 /* a fast call is changing the baseline */
};

/* What the user's handle points to. Two events take two cache lines. */
struct tare_set {
  volatile uintptr_t gate;
  tare_reader *read;         /* for GATE_FORMED */
  struct tare_set **parking; /* the thread's one place for a parked set, or one never free */
  uint64_t base_tick;        /* of the last fast start or reset; 0 if `base` has the times */
  uint64_t last_tick;        /* of the last clock value given out */
  uint64_t final_tick;       /* of the last stop */
  int64_t *finals;           /* a count for each slot, from the last fast stop */
  uint32_t generation; /* changes with the slots, so that a read sees a signal handler's work */
  uint8_t state;       /* enum set_state */
  bool fenced;
  bool ticks_are_cycles; /* a copy, which spares the fast calls a page */
  alignas(TARE_SLOTS_OFFSET) struct tare_slot slots[]; /* then the finals */
};
_Static_assert(offsetof(struct tare_set, read) == TARE_READER_OFFSET &&
                   offsetof(struct tare_set, slots) == TARE_SLOTS_OFFSET,
               "the inline read's layout");

/* How long an input has been on the PMU and off it, from the baseline to the cache's tick. */
struct input_times {
  int64_t running_ns, lost_ns;
  bool waits; /* it is off now */
};

/* What the fast calls of GATE_FORMED need besides the slots. gate.c fills it in as it opens the
 * gate. It lies just before the handle. */
struct loan {
  /* NULL unless the baseline is lent. Slots that need scaling have an array of their own. A signal
   * handler may switch from one array to the other during a read. That read then finds its own
   * array stale, and does not mix the two. */
  alignas(TARE_SLOTS_OFFSET) struct tare_slot *slots;
  uint64_t cache_tick;
  uint64_t scaled_ns; /* the cache's tick rate, and how long that holds */
  uint64_t window;
  uint64_t reads;  /* by calls for mixed slots, since the fault rings last heard of them */
  struct net *net; /* of a set with TARE_NET, which lends nothing */
  bool has_clock;
  bool is_mixed;    /* it is beyond REACH_HARDWARE */
  bool is_direct;   /* each slot is a value as it is, and within REACH_SOFTWARE */
  bool is_scaled;   /* some input has been off the PMU since the baseline, or is now */
  bool waits;       /* some input is off it now */
  bool accumulates; /* the fast calls can */
};

static inline struct loan *loan_of(const struct tare_set *hot) {
  return (struct loan *)hot - 1;
}

/* Whether arch_cycles() gives the tick. The other clock takes a call, and so a stack frame. Asking
 * this first keeps both out of the inline calls. Only for a set whose gate is open. */
static inline bool tick_is_inline(const struct tare_set *hot) {
#ifdef ARCH_ARM64
  (void)hot;
  return true;
#else
  return hot->ticks_are_cycles;
#endif
}

/* For what the counted thread's fast calls write while another thread may be reading. Here volatile
 * is as safe as a relaxed atomic. It is also cheaper, as GCC then folds the offset into the
 * instruction. */
#if defined(__clang__) || defined(__SANITIZE_THREAD__) || !defined(TARE_HAS_USER_READ)
#define SHARED_LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define SHARED_STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELAXED)
#else
#define SHARED_LOAD(place) (*(const volatile __typeof__(place) *)&(place))
#define SHARED_STORE(place, value) ((void)(*(volatile __typeof__(place) *)&(place) = (value)))
#endif

static inline void next_generation(struct tare_set *hot) {
  SHARED_STORE(hot->generation, hot->generation + 1);
}

#endif
