#include "sets/implicit.h"

#include <pthread.h>
#include <stdlib.h>
#include <tare/region.h>

#include "errors.h"
#include "events/components.h"
#include "sets/plan.h"

static pthread_key_t key;
static bool have_key;

static void discard(void *state) {
  struct implicit_set *set = state;
  tare_close(set->counters);
  free(set);
}

/* A child's copy of the counters is the parent's to use. */
static void prepare(void) {
  bool made = pthread_key_create(&key, discard) == 0;
  if (made) pthread_atfork(NULL, NULL, implicit_stop);
  __atomic_store_n(&have_key, made, __ATOMIC_RELEASE);
}

struct implicit_set *implicit_running(void) {
  return __atomic_load_n(&have_key, __ATOMIC_ACQUIRE) ? pthread_getspecific(key) : NULL;
}

void implicit_stop(void) {
  struct implicit_set *set = implicit_running();
  if (!set) return;
  pthread_setspecific(key, NULL);
  discard(set);
}

struct instant instant_now(void) {
  return (struct instant){PAPI_get_real_nsec(), PAPI_get_virt_nsec()};
}

static int open_counters(const int *codes, int count, struct tare_set **counters) {
  struct plan plan = {.component = COMPONENT_NONE,
                      .domain = component_domain(COMPONENT_CPU),
                      .granularity = PAPI_GRN_THR,
                      .cpu = NO_CPU};
  for (int i = 0; i < count; i++) {
    int error = plan_add(&plan, codes[i]);
    if (error) return error;
  }
  tare_region_release(); /* inside a region, the two share the hardware */
  return plan_open(&plan, NULL, NULL, counters);
}

int implicit_start(enum purpose purpose, const int *codes, int count) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, prepare);
  implicit_stop();
  struct implicit_set *set = calloc(1, sizeof *set);
  if (!set || !have_key || pthread_setspecific(key, set) != 0) {
    free(set);
    return refuse(PAPI_ENOMEM, NULL);
  }
  *set = (struct implicit_set){.purpose = purpose, .count = count, .code = codes[0]};
  int error = open_counters(codes, count, &set->counters);
  if (!error) {
    set->first = set->latest = instant_now();
    error = tare_start(set->counters);
    if (error) error = refuse_as_tare(error);
  }
  if (error) implicit_stop();
  return error;
}

int implicit_drain(struct implicit_set *set, long long *totals) {
  int result = tare_accumulate(set->counters, (int64_t *)totals);
  if (result < 0) return refuse_as_tare(result);
  if (!(result & (TARE_SOME_ESTIMATED | TARE_SOME_NOT_COUNTED))) return PAPI_OK;
  return refuse(PAPI_ECLOST, "other events took turns on the counters. Count fewer at once.");
}
