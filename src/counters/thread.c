#include "counters/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "counters/breaks.h"
#include "counters/cache.h"
#include "counters/gate.h"
#include "counters/group.h"
#include "counters/state.h"
#include "kernel/host.h"
#include "support/error.h"

struct counted_thread {
  struct tare_set *parked; /* or NULL, or NO_PARKING */
  struct lock lock;        /* keeps other threads from closing the sets meanwhile */
  struct counter_set *sets;
  struct counter_set *yielding; /* one of them, or NULL */
  unsigned references;          /* the thread and its sets */
  pid_t process;                /* a forked child must not take its parent's sets for its own */
};

static alignas(struct tare_set) char no_parking_mark;
#define NO_PARKING ((struct tare_set *)&no_parking_mark)
static struct tare_set *never_free = NO_PARKING;

static pthread_key_t thread_key;
static bool have_thread_key;

static void let_go(struct counted_thread *thread) {
  if (__atomic_sub_fetch(&thread->references, 1, __ATOMIC_ACQ_REL) == 0) free(thread);
}

/* Keeps the final counts for whoever reads the set later, and gives the rest back. */
static void retire(struct counter_set *set) {
  bool locked = lock_take(&set->lock);
  gate_close(set);
  bool is_running = state_of(set) == SET_RUNNING;
  cache_forget(set);
  bool is_lost = state_of(set) == SET_STARTING || (is_running && groups_read(set, set->end) < 0);
  if (is_running && !is_lost && breaks_look_back(set, set->end)) set->end[WORD_BREAKS]++;
  for (unsigned round = 0; __atomic_load_n(&set->observers, __ATOMIC_ACQUIRE); round++)
    lock_back_off(round);
  if (state_is_enabled(state_of(set))) state_disable(set, is_lost ? SET_NEW : SET_STOPPED);
  groups_close(set);
  breaks_close(set);
  SHARED_STORE(set->owner.identity, 0);
  if (locked) lock_release(&set->lock);
}

static void end_thread(void *state) {
  struct counted_thread *thread = state;
  if (thread->process == getpid()) {
    lock_take(&thread->lock);
    for (struct counter_set *set = thread->sets; set; set = set->owner.next) retire(set);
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

int thread_adopt(struct counter_set *set) {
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
  set->owner = (struct owner){thread_identity(), host_thread_id(), thread, NULL};
  lock_take(&thread->lock);
  set->owner.next = thread->sets;
  thread->sets = set;
  lock_release(&thread->lock);
  return 0;
}

void thread_disown(struct counter_set *set) {
  struct counted_thread *thread = set->owner.thread;
  if (!thread) return;
  if (state_of(set) != SET_FORKED) {
    lock_take(&thread->lock);
    struct counter_set **link = &thread->sets;
    while (*link != set) link = &(*link)->owner.next;
    *link = set->owner.next;
    if (thread->yielding == set) thread->yielding = NULL;
    if (SHARED_LOAD(thread->parked) == hot_of(set)) SHARED_STORE(thread->parked, NULL);
    lock_release(&thread->lock);
  }
  let_go(thread);
}

/* Returns whether the place is now empty. Only a signal handler can find that it is not. */
static bool vacate(struct counted_thread *thread) {
  struct tare_set *parked = SHARED_LOAD(thread->parked);
  if (parked && parked != NO_PARKING) {
    struct counter_set *set = set_of(parked);
    if (parked->gate == GATE_BUSY || !lock_take(&set->lock)) return false;
    gate_close(set);
    state_disable(set, SET_STOPPED);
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

/* Only a signal handler can find the yielding set in use. */
static void clear_hardware(struct counted_thread *thread) {
  close_parking(thread);
  if (!thread || !lock_take(&thread->lock)) return;
  struct counter_set *yielding = thread->yielding;
  if (yielding && hot_of(yielding)->gate != GATE_BUSY && lock_take(&yielding->lock)) {
    gate_close(yielding);
    if (state_of(yielding) == SET_RUNNING) state_disable(yielding, SET_STOPPED);
    lock_release(&yielding->lock);
    thread->yielding = NULL;
  }
  lock_release(&thread->lock);
}

void thread_unpark(void) {
  clear_hardware(this_thread());
}

void thread_make_yielding(struct counter_set *set) {
  struct counted_thread *thread = set->owner.thread;
  lock_take(&thread->lock);
  thread->yielding = set;
  lock_release(&thread->lock);
}

bool thread_uses_hardware(void) {
  struct counted_thread *thread = this_thread();
  bool uses = false;
  if (!thread || !lock_take(&thread->lock)) return false;
  for (const struct counter_set *set = thread->sets; set; set = set->owner.next)
    uses |= set->uses_hardware;
  lock_release(&thread->lock);
  return uses;
}

bool thread_would_compete(const struct counter_set *set) {
  struct counted_thread *thread = set->owner.thread;
  if (!set->uses_hardware) return false;
  if (state_any_wide_set_runs() || !lock_take(&thread->lock)) return true;
  bool competes = false;
  for (const struct counter_set *other = thread->sets; other; other = other->owner.next)
    competes |= other->uses_hardware && state_of(other) == SET_RUNNING;
  lock_release(&thread->lock);
  return competes;
}

/* On a hybrid CPU, the groups of one type are enough. */
static bool is_seen_on_pmu(const struct counter_set *set) {
  unsigned types = 0, waiting_types = 0;
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    if (group->pmu->kind != PMU_CORE) continue;
    types |= 1U << group->pmu->core_type;
    if (!group->mapped || !group->counters[0].page->index)
      waiting_types |= 1U << group->pmu->core_type;
  }
  return !types || types != waiting_types;
}

/* Whether leaving `set` enabled could take counters from a set that is running. */
static bool is_crowded(const struct counted_thread *thread, const struct counter_set *set) {
  if (!set->uses_hardware) return false;
  for (const struct counter_set *other = thread->sets; other; other = other->owner.next)
    if (other != set && other->uses_hardware && state_of(other) == SET_RUNNING &&
        !(is_seen_on_pmu(other) && is_seen_on_pmu(set)))
      return true;
  return state_any_wide_set_runs();
}

/* Two counters are at most half of any core's general ones, and leave other users room. */
static bool is_large(const struct counter_set *set) {
  unsigned counters[MAX_CORE_TYPES] = {0}, most = 0;
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++)
    if (group->pmu->kind == PMU_CORE && (counters[group->pmu->core_type] += group->size) > most)
      most = counters[group->pmu->core_type];
  return most > 2;
}

/* For a set that is starting. With a longer pause, two system calls are a small part of it. */
static bool may_park(const struct counter_set *set) {
  enum { QUICK_RESTART_NS = 2000000 };
  if (set->options.flags & TARE_NO_PARKING) return false;
  return !is_large(set) || (state_has_values(state_of(set)) &&
                            ticks_to_ns(ticks_now() - hot_of(set)->final_tick,
                                        ticks_rate().scaled_ns) < QUICK_RESTART_NS);
}

int thread_enable(struct counter_set *set) {
  struct counted_thread *thread = set->owner.thread;
  if (thread) hot_of(set)->parking = may_park(set) ? &thread->parked : &never_free;
  if (thread && state_of(set) == SET_PARKED) {
    SHARED_STORE(thread->parked, NULL);
    return 0;
  }
  /* The place stays closed until a stop has looked at how crowded the PMU is. */
  if (set->uses_hardware) clear_hardware(thread ? thread : this_thread());
  return groups_enable(set);
}

void thread_park_or_disable(struct counter_set *set) {
  struct counted_thread *thread = set->owner.thread;
  bool parks = false;
  if (hot_of(set)->parking != &never_free && lock_take(&thread->lock)) {
    parks = !is_crowded(thread, set) && vacate(thread);
    if (parks) SHARED_STORE(thread->parked, hot_of(set));
    lock_release(&thread->lock);
  }
  if (!parks) state_disable(set, SET_STOPPED);
}

void thread_relieve(const struct counter_set *set) {
  struct tare_set *parked = SHARED_LOAD(set->owner.thread->parked);
  if (parked && parked != NO_PARKING && !is_seen_on_pmu(set)) close_parking(set->owner.thread);
}
