#include "overflow.h"

#include <stdlib.h>

#include "errors.h"
#include "names.h"
#include "plan.h"
#include "profile.h"

enum { VECTOR_BITS = 64 };

void overflow_dispatch(const struct tare_overflow *overflow) {
  const struct set *set = overflow->data;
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

static int choose(struct set *set, int code, int threshold, PAPI_overflow_handler_t handler,
                  struct profile *profile) {
  struct plan plan = set->plan;
  int index = plan_find(&plan, code);
  if (index < 0) return refuse(PAPI_ENOEVNT, "add the event to the set first.");
  if (index >= VECTOR_BITS)
    return refuse(PAPI_ECNFLCT, "only the first 64 events of a set can overflow.");
  struct member *member = &plan.members[index];
  if (threshold < 0 || (!threshold && !member->threshold))
    return refuse(PAPI_EINVAL, "a threshold is positive, or 0 to turn off an earlier one.");
  if (threshold && !handler && !profile) return refuse_null();
  if (threshold && event_is_derived(code))
    return refuse(PAPI_EINVAL, "the event is worked out from others. Let one of those overflow.");
  struct profile *earlier = member->profile;
  *member = (struct member){code, threshold, profile};
  if (threshold && handler) plan.handler = handler;
  int error = set_replan(set, &plan);
  if (!error) free(earlier);
  return error;
}

int overflow_choose(int handle, int code, int threshold, PAPI_overflow_handler_t handler,
                    struct profile *profile) {
  struct set *set;
  int error = set_acquire_stopped(handle, &set);
  return error ? error : set_release(set, choose(set, code, threshold, handler, profile));
}

/* The kernel can interrupt on any event, so the flags that choose a method make no difference. */
int PAPI_overflow(int handle, int code, int threshold, int flags, PAPI_overflow_handler_t handler) {
  (void)flags;
  return overflow_choose(handle, code, threshold, handler, NULL);
}

/* Handlers call this, so it takes no lock. A running set's members do not change. */
int PAPI_get_overflow_event_index(int handle, long long vector, int *indices, int *count) {
  if (!vector || !indices || !count || *count < 1)
    return refuse(PAPI_EINVAL, "pass a handler's vector, an array and its length.");
  const struct set *set = set_peek(handle);
  if (!set || !set->exists) return refuse(PAPI_ENOEVST, NULL);
  if (!set->plan.count) return refuse(PAPI_EINVAL, "the set has no events.");
  int found = 0;
  for (int i = 0; i < set->plan.count && i < VECTOR_BITS && found < *count; i++)
    if ((unsigned long long)vector >> i & 1) indices[found++] = i;
  *count = found;
  return PAPI_OK;
}
