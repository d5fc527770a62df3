/* The calls that send overflows to a handler or into a profile. */
#include <stdlib.h>

#include "errors.h"
#include "events/names.h"
#include "sets/event_sets.h"
#include "sets/profile.h"

enum { VECTOR_BITS = 64 };

static int choose(struct event_set *set, int code, int threshold, PAPI_overflow_handler_t handler,
                  struct profile *profile) {
  struct plan plan = set->plan;
  int index = plan_find(&plan, code);
  if (index < 0) return refuse(PAPI_ENOEVNT, "add the event to the set first.");
  if (index >= VECTOR_BITS)
    return refuse(PAPI_ECNFLCT, "only the first 64 events of a set can overflow.");
  struct set_member *member = &plan.members[index];
  if (threshold < 0 || (!threshold && !member->threshold))
    return refuse(PAPI_EINVAL, "a threshold is positive, or 0 to turn off an earlier one.");
  if (threshold && !handler && !profile) return refuse_null();
  if (threshold && event_is_derived(code))
    return refuse(PAPI_EINVAL, "the event is worked out from others. Let one of those overflow.");
  struct profile *earlier = member->profile;
  *member = (struct set_member){code, threshold, profile};
  if (threshold && handler) plan.handler = handler;
  int error = event_set_replan(set, &plan);
  if (!error) free(earlier);
  return error;
}

/* Sends an event's overflows to `profile`, or else to `handler`, or with a threshold of 0 nowhere.
 * On success the set owns the profile. */
static int overflow_choose(int handle, int code, int threshold, PAPI_overflow_handler_t handler,
                           struct profile *profile) {
  struct event_set *set;
  int error = event_set_acquire_stopped(handle, &set);
  return error ? error : event_set_release(set, choose(set, code, threshold, handler, profile));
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
  const struct event_set *set = event_set_peek(handle);
  if (!set || !set->exists) return refuse(PAPI_ENOEVST, NULL);
  if (!set->plan.count) return refuse(PAPI_EINVAL, "the set has no events.");
  int found = 0;
  for (int i = 0; i < set->plan.count && i < VECTOR_BITS && found < *count; i++)
    if ((unsigned long long)vector >> i & 1) indices[found++] = i;
  *count = found;
  return PAPI_OK;
}

int PAPI_sprofil(PAPI_sprofil_t *regions, int count, int handle, int code, int threshold,
                 int flags) {
  if (threshold <= 0) return overflow_choose(handle, code, threshold, NULL, NULL);
  struct profile *profile = NULL;
  int error = profile_create(regions, count, flags, &profile);
  if (!error) error = overflow_choose(handle, code, threshold, NULL, profile);
  if (error) free(profile);
  return error;
}

int PAPI_profil(void *buffer, unsigned size, vptr_t offset, unsigned scale, int handle, int code,
                int threshold, int flags) {
  PAPI_sprofil_t region = {buffer, size, offset, scale};
  return PAPI_sprofil(&region, 1, handle, code, threshold, flags);
}
