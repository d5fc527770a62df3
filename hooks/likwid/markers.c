/* LIKWID's marker calls, for C and Fortran, in place of its library's. They return what LIKWID's do
 * under likwid-perfctr: 0, or -EFAULT for a mistake. */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "labels/labels.h"
#include "likwid/totals.h"

#define EXPORTED __attribute__((visibility("default")))

enum { MOST_OPEN = 64 };

/* Outermost first. */
static _Thread_local struct {
  size_t count;
  const struct tare_region *regions[MOST_OPEN];
} started __attribute__((tls_model("initial-exec")));

static void warn_once(bool *warned, const char *message) {
  int saved_errno = errno;
  if (!__atomic_exchange_n(warned, true, __ATOMIC_RELAXED)) tare_warn(message);
  errno = saved_errno;
}

static inline int start(const struct tare_region *region) {
  static bool warned;
  if (started.count < MOST_OPEN) {
    started.regions[started.count++] = region;
    return tare_region_enter(region) ? -EFAULT : 0;
  }
  warn_once(&warned,
            "a LIKWID region was left out, as 64 are open in its thread. Look for a start "
            "without a stop.");
  return -EFAULT;
}

/* LIKWID's regions may overlap, and call paths cannot. The regions that began later end here too,
 * and go on outside this one, so that all of their counts are kept. */
__attribute__((noinline)) static int stop_outer(const struct tare_region *region) {
  static bool warned;
  size_t after = started.count;
  while (after > 0 && started.regions[after - 1] != region) after--;
  if (after == 0) return tare_region_leave(region); /* so that the report names the mistake */
  for (size_t i = started.count; i > after; i--) tare_region_leave(started.regions[i - 1]);
  int error = tare_region_leave(region);
  warn_once(&warned,
            "LIKWID regions overlap without nesting. The one that stops later is split in two "
            "calls, which `tare report --flat` adds up.");
  int saved_errno = errno;
  started.count--;
  for (size_t i = after - 1; i < started.count; i++) {
    started.regions[i] = started.regions[i + 1];
    totals_leave_out(started.regions[i], (struct totals){.calls = 1});
  }
  for (size_t i = after - 1; i < started.count; i++) tare_region_enter(started.regions[i]);
  errno = saved_errno;
  return error;
}

static inline int stop(const struct tare_region *region) {
  if (started.count == 0 || started.regions[started.count - 1] != region)
    return stop_outer(region) ? -EFAULT : 0;
  started.count--;
  return tare_region_leave(region) ? -EFAULT : 0;
}

static int reset(const char *tag, size_t length) {
  static bool warned;
  int saved_errno = errno;
  struct totals so_far = totals_of(tag, length);
  totals_leave_out(label_region(tag, length), so_far);
  if (so_far.calls)
    warn_once(&warned, "a LIKWID region was reset, but the report keeps its earlier calls.");
  errno = saved_errno;
  return 0;
}

/* It gives no events, as the program would take them for those of its LIKWID group. */
static void get(const char *tag, size_t length, int *event_count, double *seconds, int *calls) {
  int saved_errno = errno;
  struct totals totals = totals_of(tag, length);
  if (event_count) *event_count = 0;
  if (seconds) *seconds = (double)totals.ns / 1e9;
  if (calls) *calls = totals.calls < INT_MAX ? (int)totals.calls : INT_MAX;
  errno = saved_errno;
}

/* tare sets itself up, leaves that out of the counts, and counts all events all the time. */
static int do_nothing(const char *tag, size_t length) {
  (void)tag, (void)length;
  return 0;
}

/* There is no file in LIKWID's format to write. */
static int refuse(const char *file, size_t length) {
  (void)file, (void)length;
  return -EFAULT;
}

/* Fortran pads its strings with blanks, and passes their lengths last. */
static size_t trimmed(const char *text, int length) {
  size_t kept = length > 0 ? (size_t)length : 0;
  while (kept > 0 && text[kept - 1] == ' ') kept--;
  return kept;
}

#define WITHOUT_TAG(c_name, fortran_name) \
  EXPORTED void c_name(void) {}           \
  EXPORTED void fortran_name(void) {}
#define WITH_TAG(c_name, fortran_name, action)              \
  EXPORTED int c_name(const char *tag) {                    \
    return tag ? action(tag, strlen(tag)) : -EFAULT;        \
  }                                                         \
  EXPORTED void fortran_name(const char *tag, int length) { \
    action(tag, trimmed(tag, length));                      \
  }
#define MARK(c_name, fortran_name, action)                       \
  EXPORTED int c_name(const char *tag) {                         \
    return tag ? action(label_region_of_string(tag)) : -EFAULT;  \
  }                                                              \
  EXPORTED void fortran_name(const char *tag, int length) {      \
    action(label_region_of_constant(tag, trimmed(tag, length))); \
  }

WITHOUT_TAG(likwid_markerInit, likwid_markerinit_)
WITHOUT_TAG(likwid_markerThreadInit, likwid_markerthreadinit_)
WITHOUT_TAG(likwid_markerNextGroup, likwid_markernextgroup_)
WITHOUT_TAG(likwid_markerClose, likwid_markerclose_)
WITH_TAG(likwid_markerRegisterRegion, likwid_markerregisterregion_, do_nothing)
MARK(likwid_markerStartRegion, likwid_markerstartregion_, start)
MARK(likwid_markerStopRegion, likwid_markerstopregion_, stop)
WITH_TAG(likwid_markerResetRegion, likwid_markerresetregion_, reset)
WITH_TAG(likwid_markerWriteFile, likwid_markerwritefile_, refuse)

EXPORTED void likwid_markerGetRegion(const char *tag, int *event_count, const double *events,
                                     double *seconds, int *calls) {
  (void)events;
  get(tag ? tag : "", tag ? strlen(tag) : 0, event_count, seconds, calls);
}

EXPORTED void likwid_markergetregion_(const char *tag, int *event_count, const double *events,
                                      double *seconds, int *calls, int length) {
  (void)events;
  get(tag, trimmed(tag, length), event_count, seconds, calls);
}
