/* The high-level calls: tare's regions, behind a check that they are set up. */
#include <errno.h>
#include <tare/region.h>

#include "calls/lifetime.h"
#include "high_level/energies.h"
#include "high_level/output.h"
#include "high_level/readings.h"
#include "high_level/settings.h"
#include "library.h"
#include "sets/implicit.h"

/* In the last, levels or energies are read beside the marks. */
enum state { IDLE, MARKING, MARKING_AND_READING };

static _Thread_local enum state state __attribute__((tls_model("initial-exec")));

static __attribute__((cold, noinline)) int refuse_mark(int error) {
  return refuse(error == -EINVAL ? PAPI_EINVAL : PAPI_ENOMEM, tare_last_error());
}

static __attribute__((cold, noinline)) int start_marking(void) {
  int saved_errno = errno, error = library_start();
  if (!error) error = output_prepare();
  if (!error) state = settings.has_levels || settings.energy_count ? MARKING_AND_READING : MARKING;
  errno = saved_errno;
  return error;
}

/* A rate's counters give way to the regions', as they do in PAPI. */
static __attribute__((cold, noinline)) int begin_first(const char *region) {
  const struct implicit_set *set = implicit_running();
  if (set && set->purpose != FOR_ARRAYS) implicit_stop();
  int error = start_marking();
  return error ? error : PAPI_hl_region_begin(region);
}

static __attribute__((noinline)) int begin_otherwise(const char *region) {
  if (state == IDLE) return begin_first(region);
  int error = (tare_region_begin)(region);
  return error ? refuse_mark(error) : energies_begin(region);
}

int PAPI_hl_region_begin(const char *region) {
  if (state != MARKING) return begin_otherwise(region);
  int error = (tare_region_begin)(region);
  return error ? refuse_mark(error) : PAPI_OK;
}

static __attribute__((noinline)) int end_otherwise(const char *region) {
  if (state == MARKING_AND_READING) return readings_end(region);
  int error = start_marking(); /* so that the mistake is on record */
  return error ? error : PAPI_hl_region_end(region);
}

int PAPI_hl_region_end(const char *region) {
  if (state != MARKING) return end_otherwise(region);
  int error = (tare_region_end)(region);
  return error ? refuse_mark(error) : PAPI_OK;
}

int PAPI_hl_read(const char *region) {
  if (!region) return refuse_null();
  if (state == IDLE) return refuse(PAPI_ENOTRUN, "call PAPI_hl_region_begin() first.");
  return readings_take(region);
}

int PAPI_hl_stop(void) {
  if (state == IDLE) return refuse(PAPI_ENOEVNT, "this thread's regions are not counting.");
  if (tare_region_release() < 0) return refuse(PAPI_EISRUN, tare_last_error());
  state = IDLE;
  return PAPI_OK;
}
