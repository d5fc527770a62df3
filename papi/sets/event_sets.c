#include "sets/event_sets.h"

#include <stdlib.h>

#include "events/components.h"
#include "library.h"
#include "sets/profile.h"

static struct event_set *table[MAX_SETS];
static bool taken[MAX_SETS];
static int handles_used, lowest_free;

struct event_set *event_set_peek(int handle) {
  return handle >= 0 && handle < MAX_SETS ? __atomic_load_n(&table[handle], __ATOMIC_ACQUIRE)
                                          : NULL;
}

int event_set_release(struct event_set *set, int result) {
  pthread_mutex_unlock(&set->lock);
  return result;
}

int event_set_acquire(int handle, struct event_set **result) {
  struct event_set *set = *result = event_set_peek(handle);
  if (set) {
    pthread_mutex_lock(&set->lock);
    if (set->exists) return PAPI_OK;
    pthread_mutex_unlock(&set->lock);
  }
  refuse(PAPI_ENOEVST,
         "a handle lasts from PAPI_create_eventset() until the set is destroyed or "
         "the library is shut down.");
  return PAPI_ENOEVST;
}

int event_set_acquire_stopped(int handle, struct event_set **result) {
  int error = event_set_acquire(handle, result);
  if (error || !event_set_is_running(*result)) return error;
  event_set_release(*result, 0);
  return refuse(PAPI_EISRUN, "call PAPI_stop() first.");
}

bool event_set_is_running(const struct event_set *set) {
  library_lock();
  bool running = set->running || (set->owner && thread_runs(set->owner, set->handle));
  library_unlock();
  return running;
}

void event_set_drop_counters(struct event_set *set) {
  library_lock();
  struct tare_set *counters = set->counters;
  struct papi_thread *owner = set->owner;
  long long *final_values = set->final_values;
  set->counters = NULL;
  set->owner = NULL;
  set->final_values = NULL;
  set->running = set->started = set->lost = false;
  uint64_t key = owner ? thread_key(owner) : KEY_NONE;
  /* The owner may be moving on to another set at this moment. */
  if ((uint32_t)key == (uint32_t)set->handle)
    __atomic_compare_exchange_n(&owner->key, &key, KEY_NONE, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
  if (owner && owner != &self) {
    thread_close_later(owner, counters);
    counters = NULL;
  }
  library_unlock();
  tare_close(counters);
  energy_counters_close(set->energy);
  set->energy = NULL;
  free(final_values);
}

static void dispatch_overflow(const struct tare_overflow *overflow) {
  const struct event_set *set = overflow->data;
  /* Counters that another thread has given up may run on for a while. */
  if (self.counters != overflow->set || !thread_runs(&self, set->handle)) return;
  struct profile *profile = set->plan.members[overflow->index].profile;
  PAPI_overflow_handler_t handler = set->plan.handler;
  if (profile)
    profile_add(profile, overflow->address);
  else if (handler)
    handler(set->handle, (void *)(uintptr_t)overflow->address, (long long)(1ULL << overflow->index),
            overflow->context);
}

static void lose_caller(void) {
  for (int handle = 0; handle < handles_used; handle++) {
    struct event_set *set = table[handle];
    if (set->owner != &self) continue;
    set->running = thread_runs(&self, handle);
    __atomic_store_n(&set->owner, NULL, __ATOMIC_RELAXED);
  }
  thread_set_key(&self, KEY_NONE);
}

int event_set_replan(struct event_set *set, const struct plan *plan) {
  struct tare_set *counters = NULL;
  struct energy_counters *energy = NULL;
  thread_close_orphans();
  int error = thread_register();
  if (!error && plan->count)
    error = component_is_energy(plan->component)
                ? plan_open_energy(plan, &energy)
                : plan_open(plan, dispatch_overflow, set, &counters);
  if (error) return error;
  event_set_drop_counters(set);
  library_lock();
  if (plan != &set->plan) set->plan = *plan;
  set->counters = counters;
  set->energy = energy;
  set->opener = kernel_thread_id();
  self.at_end = lose_caller;
  set->owner = counters && plan_counts_caller_alone(plan) ? &self : NULL;
  library_unlock();
  return PAPI_OK;
}

void event_set_clear(struct event_set *set) {
  bool in_use = event_set_is_running(set) && set->owner != &self; /* by that thread's overflows */
  event_set_drop_counters(set);
  for (int i = 0; i < set->plan.count && !in_use; i++) free(set->plan.members[i].profile);
  set->plan = (struct plan){.component = COMPONENT_NONE,
                            .domain = component_domain(COMPONENT_CPU),
                            .granularity = component_granularity(COMPONENT_CPU),
                            .cpu = NO_CPU};
}

void event_set_destroy(struct event_set *set) {
  event_set_clear(set);
  library_lock();
  set->exists = taken[set->handle] = false;
  if (set->handle < lowest_free) lowest_free = set->handle;
  library_unlock();
}

/* Handles are the lowest free numbers, as tools use them to index their own tables. */
static struct event_set *take_free_set(void) {
  while (lowest_free < MAX_SETS && taken[lowest_free]) lowest_free++;
  if (lowest_free == MAX_SETS) return NULL;
  if (lowest_free == handles_used) {
    struct event_set *set = calloc(1, sizeof *set);
    if (!set) return NULL;
    set->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    set->handle = handles_used++;
    __atomic_store_n(&table[set->handle], set, __ATOMIC_RELEASE);
  }
  taken[lowest_free] = true;
  return table[lowest_free];
}

int event_set_create(int *handle) {
  library_lock();
  struct event_set *set = take_free_set();
  library_unlock();
  if (!set) return refuse(PAPI_ENOMEM, "at most 65536 event sets can exist at once.");
  pthread_mutex_lock(&set->lock);
  event_set_clear(set);
  set->exists = true;
  *handle = set->handle;
  return event_set_release(set, PAPI_OK);
}

void event_sets_destroy_all(void) {
  struct event_set *set;
  for (int handle = 0; (set = event_set_peek(handle)); handle++) {
    pthread_mutex_lock(&set->lock);
    if (set->exists) event_set_destroy(set);
    pthread_mutex_unlock(&set->lock);
  }
}

/* The counters stay with the parent. A set that the child starts counts the child. */
void event_sets_after_fork(void) {
  for (int handle = 0; handle < handles_used; handle++) {
    struct event_set *set = table[handle];
    set->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    bool was_running = event_set_is_running(set);
    set->owner = NULL;
    if (was_running) event_set_drop_counters(set);
    set->lost |= was_running;
    set->opener = 0;
  }
  thread_set_key(&self, KEY_NONE);
}
