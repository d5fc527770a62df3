/* The counting calls on the set that the calling thread is running, or stopped last. They take no
 * lock, so a signal handler may use them. */
#include <errno.h>

#include "calls/counting.h"
#include "clock.h"
#include "errors.h"
#include "sets/threads.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define NEVER_INLINE static __attribute__((noinline, cold))

NEVER_INLINE int judge(int result, bool has_values) {
  if (thread_key(&self) == KEY_NONE)
    return refuse(PAPI_ECLOST, "another thread stopped the set meanwhile.");
  return has_values ? judge_values(self.counters, result) : judge_result(result);
}

NEVER_INLINE int undo_start(int error) {
  thread_set_key(&self, thread_key(&self) | KEY_STOPPED(0));
  return refuse_as_tare(error);
}

NEVER_INLINE int judge_stop(int result, const long long *values) {
  /* Only this failure leaves the counters running. */
  if (result != -EBUSY) thread_set_key(&self, thread_key(&self) | KEY_STOPPED(0));
  return result > 0 && !values ? PAPI_OK : judge(result, true);
}

int PAPI_start(int handle) {
  if (!LIKELY(thread_key(&self) == KEY_STOPPED(handle))) return general_start(handle);
  thread_set_key(&self, KEY_RUNNING(handle));
  int error = tare_start(self.counters);
  return LIKELY(!error) ? PAPI_OK : undo_start(error);
}

int PAPI_stop(int handle, long long *values) {
  if (!LIKELY(thread_key(&self) == KEY_RUNNING(handle))) return general_stop(handle, values);
  int result = tare_stop(self.counters, (int64_t *)values);
  if (!LIKELY(!result)) return judge_stop(result, values);
  thread_set_key(&self, thread_key(&self) | KEY_STOPPED(0));
  return PAPI_OK;
}

static inline __attribute__((always_inline)) int read_running(long long *values) {
  struct tare_set *counters = self.counters;
  if (!counters) __builtin_unreachable();
  int result = tare_read(counters, (int64_t *)values);
  return LIKELY(!result) ? PAPI_OK : judge(result, true);
}

int PAPI_read(int handle, long long *values) {
  if (!LIKELY(thread_key(&self) == KEY_RUNNING(handle))) return general_read(handle, values);
  return read_running(values);
}

NEVER_INLINE int read_ts_slowly(int handle, long long *values, long long *cycles) {
  int error = PAPI_read(handle, values);
  if (!cycles) return error ? error : refuse_null();
  *cycles = PAPI_get_real_cyc();
  return error;
}

int PAPI_read_ts(int handle, long long *values, long long *cycles) {
  if (!LIKELY(thread_key(&self) == KEY_RUNNING(handle) && cycles && cycles_try(cycles)))
    return read_ts_slowly(handle, values, cycles);
  return read_running(values);
}

int PAPI_accum(int handle, long long *values) {
  if (!LIKELY(thread_key(&self) == KEY_RUNNING(handle))) return general_accum(handle, values);
  int result = tare_accumulate(self.counters, (int64_t *)values);
  return LIKELY(!result) ? PAPI_OK : judge(result, false);
}

int PAPI_reset(int handle) {
  if (!LIKELY(thread_key(&self) == KEY_RUNNING(handle))) return general_reset(handle);
  int error = tare_reset(self.counters);
  return LIKELY(!error) ? PAPI_OK : judge(error, false);
}
