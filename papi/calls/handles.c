/* The calls that make and destroy event sets. */
#include "errors.h"
#include "sets/sets.h"

int PAPI_create_eventset(int *handle) {
  int error = PAPI_register_thread();
  if (error) return error;
  if (!handle) return refuse_null();
  if (*handle != PAPI_NULL) return refuse(PAPI_EINVAL, "set the handle to PAPI_NULL first.");
  return set_create(handle);
}

int PAPI_cleanup_eventset(int handle) {
  struct set *set;
  int error = set_acquire_stopped(handle, &set);
  if (error) return error;
  set_clear(set);
  return set_release(set, PAPI_OK);
}

int PAPI_destroy_eventset(int *handle) {
  if (!handle) return refuse_null();
  struct set *set;
  int error = set_acquire_stopped(*handle, &set);
  if (error) return error;
  if (set->plan.count)
    return set_release(set, refuse(PAPI_EINVAL, "call PAPI_cleanup_eventset() first."));
  set_destroy(set);
  *handle = PAPI_NULL;
  return set_release(set, PAPI_OK);
}
