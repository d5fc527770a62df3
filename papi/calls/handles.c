/* The calls that make and destroy event sets. */
#include "errors.h"
#include "sets/event_sets.h"

int PAPI_create_eventset(int *handle) {
  int error = PAPI_register_thread();
  if (error) return error;
  if (!handle) return refuse_null();
  if (*handle != PAPI_NULL) return refuse(PAPI_EINVAL, "set the handle to PAPI_NULL first.");
  return event_set_create(handle);
}

int PAPI_cleanup_eventset(int handle) {
  struct event_set *set;
  int error = event_set_acquire_stopped(handle, &set);
  if (error) return error;
  event_set_clear(set);
  return event_set_release(set, PAPI_OK);
}

int PAPI_destroy_eventset(int *handle) {
  if (!handle) return refuse_null();
  struct event_set *set;
  int error = event_set_acquire_stopped(*handle, &set);
  if (error) return error;
  if (set->plan.count)
    return event_set_release(set, refuse(PAPI_EINVAL, "call PAPI_cleanup_eventset() first."));
  event_set_destroy(set);
  *handle = PAPI_NULL;
  return event_set_release(set, PAPI_OK);
}
