/* Builds source that has LIKWID's marker calls against libtare, without LIKWID. Each marked region
 * becomes one of tare's. Nothing else of LIKWID's library is here. */
#ifndef TARE_LIKWID_H
#define TARE_LIKWID_H

#include "../tare/region.h"
#include "likwid-marker.h"

TARE_INLINE void likwid_markerInit(void) {}
TARE_INLINE void likwid_markerThreadInit(void) {}
TARE_INLINE void likwid_markerNextGroup(void) {}
TARE_INLINE void likwid_markerClose(void) {}

TARE_INLINE int likwid_markerRegisterRegion(const char *tag) {
  (void)tag;
  return 0;
}

TARE_INLINE int likwid_markerStartRegion(const char *tag) {
  return tare_region_begin(tag);
}

TARE_INLINE int likwid_markerStopRegion(const char *tag) {
  return tare_region_end(tag);
}

TARE_INLINE int likwid_markerResetRegion(const char *tag) {
  static char warned;
  (void)tag;
  if (!__atomic_test_and_set(&warned, __ATOMIC_RELAXED))
    tare_warn("a LIKWID region was reset, but the report keeps its earlier calls.");
  return 0;
}

/* Gives no events, no time and no calls, as LIKWID does outside likwid-perfctr. */
TARE_INLINE void likwid_markerGetRegion(const char *tag, int *event_count, double *events,
                                        double *seconds, int *calls) {
  (void)tag, (void)events;
  if (event_count) *event_count = 0;
  if (seconds) *seconds = 0;
  if (calls) *calls = 0;
}

#endif
