#include "sampling/marks/ring_pool.h"

#include <errno.h>
#include <time.h>

#include "support/hints.h"
#include "support/lock.h"

enum { PLACES = 512, HINT_BITS = 11, MOST_TRIES = 4 };

/* A thread is known by its CPU clock, which libc gives without a system call. None is 0. */
static struct place {
  _Alignas(64) struct mark_ring ring;
  clockid_t holder; /* 0 while `address` changes */
  uintptr_t address;
} places[PLACES];

static uint16_t hints[1 << HINT_BITS]; /* the place that was last taken under such an address */
static unsigned places_used, next_try;

static bool replace_holder(struct place *place, clockid_t ended, clockid_t next) {
  return __atomic_compare_exchange_n(&place->holder, &ended, next, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_RELAXED);
}

/* The second call rules out a sandbox that gives this answer to every call. */
static bool has_ended(clockid_t thread, clockid_t own) {
  struct timespec unused;
  return clock_gettime(thread, &unused) < 0 && errno == EINVAL && clock_gettime(own, &unused) == 0;
}

NEVER_INLINE struct place *find_place(clockid_t own) {
  unsigned used = __atomic_load_n(&places_used, __ATOMIC_RELAXED);
  for (unsigned i = 0; i < used && i < MOST_TRIES; i++) {
    struct place *place = &places[__atomic_fetch_add(&next_try, 1, __ATOMIC_RELAXED) % used];
    clockid_t holder = __atomic_load_n(&place->holder, __ATOMIC_ACQUIRE);
    if (holder && has_ended(holder, own) && replace_holder(place, holder, 0)) return place;
  }
  while (used < PLACES) {
    if (!__atomic_compare_exchange_n(&places_used, &used, used + 1, true, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
      continue;
    places[used].ring = (struct mark_ring){0};
    return &places[used];
  }
  return NULL;
}

struct mark_ring *ring_pool_take(pid_t *tid) {
  clockid_t own;
  if (pthread_getcpuclockid(pthread_self(), &own) != 0) return NULL;
  *tid = ~(own >> 3); /* as Linux encodes it */
  uintptr_t address = thread_identity();
  uint16_t *hint = &hints[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HINT_BITS)];
  struct place *place = &places[__atomic_load_n(hint, __ATOMIC_RELAXED)];
  clockid_t holder = __atomic_load_n(&place->holder, __ATOMIC_ACQUIRE);
  if (holder && __atomic_load_n(&place->address, __ATOMIC_RELAXED) == address &&
      replace_holder(place, holder, own))
    return &place->ring;
  if (!(place = find_place(own))) return NULL;
  __atomic_store_n(&place->address, address, __ATOMIC_RELAXED);
  __atomic_store_n(&place->holder, own, __ATOMIC_RELEASE);
  __atomic_store_n(hint, (uint16_t)(place - places), __ATOMIC_RELAXED);
  return &place->ring;
}

void ring_pool_forget(void) {
  for (; places_used; places_used--) places[places_used - 1].holder = 0;
}
