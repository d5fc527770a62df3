#include "counters/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "counters/cache.h"
#include "counters/gate.h"
#include "counters/group.h"
#include "kernel/host.h"
#include "support/error.h"

struct counted_thread {
  struct tare_set *parked; /* or NULL, or NO_PARKING */
  struct lock lock;        /* keeps other threads from closing the sets meanwhile */
  struct set *sets;
  unsigned references; /* the thread and its sets */
  pid_t process;       /* a forked child must not take its parent's sets for its own */
};

static alignas(struct tare_set) char no_parking_mark;
#define NO_PARKING ((struct tare_set *)&no_parking_mark)
static struct tare_set *never_free = NO_PARKING;

static pthread_key_t thread_key;
static bool have_thread_key;
/* Running sets of other scopes that compete with this process's threads for their counters. */
static unsigned wide_sets;

static void let_go(struct counted_thread *thread) {
  if (__atomic_sub_fetch(&thread->references, 1, __ATOMIC_ACQ_REL) == 0) free(thread);
}

static void disable(struct set *set) {
  cache_drop(set);
  groups_disable(set);
}

/* Keeps the final counts for whoever reads the set later, and gives the rest back. */
static void retire(struct set *set) {
  bool locked = lock_take(&set->lock);
  gate_close(set);
  if (set_is_running(set) && groups_read(set, set->end) < 0)
    SHARED_STORE(hot_of(set)->state, SET_NEW);
  for (unsigned round = 0; __atomic_load_n(&set->visitors, __ATOMIC_ACQUIRE); round++)
    lock_back_off(round);
  disable(set);
  groups_close(set);
  SHARED_STORE(set->owner, 0);
  if (locked) lock_release(&set->lock);
}

static void end_thread(void *state) {
  struct counted_thread *thread = state;
  if (thread->process == getpid()) {
    lock_take(&thread->lock);
    for (struct set *set = thread->sets; set; set = set->next_of_thread) retire(set);
    SHARED_STORE(thread->parked, NULL);
    lock_release(&thread->lock);
  }
  let_go(thread);
}

static void create_key(void) {
  __atomic_store_n(&have_thread_key, pthread_key_create(&thread_key, end_thread) == 0,
                   __ATOMIC_RELEASE);
}

static struct counted_thread *this_thread(void) {
  if (!__atomic_load_n(&have_thread_key, __ATOMIC_ACQUIRE)) return NULL;
  struct counted_thread *thread = pthread_getspecific(thread_key);
  if (!thread || thread->process == getpid()) return thread;
  pthread_setspecific(thread_key, NULL);
  let_go(thread);
  return NULL;
}

int thread_adopt(struct set *set) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_key);
  if (!have_thread_key) return fail(-EAGAIN, "the process has used up its thread-specific keys.");
  struct counted_thread *thread = this_thread();
  if (!thread) {
    thread = calloc(1, sizeof *thread);
    if (!thread || pthread_setspecific(thread_key, thread) != 0) {
      free(thread);
      return fail_no_memory();
    }
    thread->references = 1;
    thread->process = getpid();
  }
  __atomic_add_fetch(&thread->references, 1, __ATOMIC_RELAXED);
  set->thread = thread;
  set->thread_id = host_thread_id();
  set->owner = thread_identity();
  hot_of(set)->parking = set->options.flags & TARE_NO_PARKING ? &never_free : &thread->parked;
  lock_take(&thread->lock);
  set->next_of_thread = thread->sets;
  thread->sets = set;
  lock_release(&thread->lock);
  return 0;
}

static bool is_wide(const struct set *set) {
  return !set->thread && set->uses_hardware &&
         (set->options.pid == 0 || set->options.pid == getpid());
}

void thread_disown(struct set *set) {
  struct counted_thread *thread = set->thread;
  bool forked = SHARED_LOAD(hot_of(set)->state) == SET_FORKED;
  if (is_wide(set) && set->enabled && !forked) __atomic_sub_fetch(&wide_sets, 1, __ATOMIC_RELAXED);
  if (!thread) return;
  if (!forked) {
    lock_take(&thread->lock);
    struct set **link = &thread->sets;
    while (*link != set) link = &(*link)->next_of_thread;
    *link = set->next_of_thread;
    if (SHARED_LOAD(thread->parked) == hot_of(set)) SHARED_STORE(thread->parked, NULL);
    lock_release(&thread->lock);
  }
  let_go(thread);
}

/* Returns whether the place is now empty. Only a signal handler can find that it is not. */
static bool vacate(struct counted_thread *thread) {
  struct tare_set *parked = SHARED_LOAD(thread->parked);
  if (parked && parked != NO_PARKING) {
    struct set *set = set_of(parked);
    if (parked->gate == GATE_BUSY || !lock_take(&set->lock)) return false;
    gate_close(set);
    disable(set);
    lock_release(&set->lock);
  }
  SHARED_STORE(thread->parked, NULL);
  return true;
}

static void close_parking(struct counted_thread *thread) {
  if (!thread || !lock_take(&thread->lock)) return;
  if (vacate(thread)) SHARED_STORE(thread->parked, NO_PARKING);
  lock_release(&thread->lock);
}

void thread_unpark(void) {
  close_parking(this_thread());
}

static bool is_seen_on_pmu(const struct set *set) {
  for (unsigned g = 0; g < set->group_count; g++) {
    const struct group *group = &set->groups[g];
    if (group->pmu->kind == PMU_CORE && !(group->mapped && group->counters[0].page->index))
      return false;
  }
  return true;
}

/* Whether leaving `set` enabled could take counters from a set that is running. */
static bool is_crowded(const struct counted_thread *thread, const struct set *set) {
  if (!set->uses_hardware) return false;
  for (const struct set *other = thread->sets; other; other = other->next_of_thread)
    if (other != set && other->uses_hardware && set_is_running(other) &&
        !(is_seen_on_pmu(other) && is_seen_on_pmu(set)))
      return true;
  return SHARED_LOAD(wide_sets) > 0;
}

int thread_enable(struct set *set) {
  struct counted_thread *thread = set->thread;
  if (thread && set->enabled) {
    SHARED_STORE(thread->parked, NULL);
    return 0;
  }
  /* The place stays closed until a stop has looked at how crowded the PMU is. */
  if (set->uses_hardware) close_parking(thread ? thread : this_thread());
  int error = groups_enable(set);
  if (!error && is_wide(set)) __atomic_add_fetch(&wide_sets, 1, __ATOMIC_RELAXED);
  return error;
}

void thread_park_or_disable(struct set *set) {
  struct counted_thread *thread = set->thread;
  bool parks = false;
  if (thread && !(set->options.flags & TARE_NO_PARKING) && lock_take(&thread->lock)) {
    parks = !is_crowded(thread, set) && vacate(thread);
    if (parks) SHARED_STORE(thread->parked, hot_of(set));
    lock_release(&thread->lock);
  }
  if (parks) return;
  if (set->enabled && is_wide(set)) __atomic_sub_fetch(&wide_sets, 1, __ATOMIC_RELAXED);
  disable(set);
}

void thread_relieve(const struct set *set) {
  struct tare_set *parked = SHARED_LOAD(set->thread->parked);
  if (parked && parked != NO_PARKING && !is_seen_on_pmu(set)) close_parking(set->thread);
}
