/* The calls without an event set, which PAPI had until version 5. */
#include <string.h>

#include "calls/lifetime.h"
#include "errors.h"
#include "sets/implicit.h"
#include "sets/threads.h"

int PAPI_num_counters(void) {
  int error = library_start();
  return error ? error : PAPI_num_hwctrs();
}

int PAPI_start_counters(int *codes, int count) {
  if (!codes || count <= 0) return refuse(PAPI_EINVAL, "pass an array of at least one event.");
  if (implicit_running() || thread_runs_any(&self))
    return refuse(PAPI_EISRUN, "this thread's counters are running. Stop them first.");
  int error = library_start();
  return error ? error : implicit_start(FOR_ARRAYS, codes, count);
}

static int drain(long long *values, int count, bool adds) {
  struct implicit_set *set = implicit_running();
  if (!set || set->purpose != FOR_ARRAYS)
    return refuse(PAPI_ENOTRUN, "call PAPI_start_counters() first.");
  if (!values || count < set->count)
    return refuse(PAPI_EINVAL, "pass an array with a place for each event that was started.");
  if (!adds) memset(values, 0, (size_t)set->count * sizeof *values);
  return implicit_drain(set, values);
}

int PAPI_read_counters(long long *values, int count) {
  return drain(values, count, false);
}

int PAPI_accum_counters(long long *values, int count) {
  return drain(values, count, true);
}

/* It stops a rate's counters as well, and gives no values for those. */
int PAPI_stop_counters(long long *values, int count) {
  const struct implicit_set *set = implicit_running();
  int error = set && (set->purpose != FOR_ARRAYS || !count) ? PAPI_OK : drain(values, count, false);
  if (error != PAPI_EINVAL) implicit_stop();
  return error;
}
