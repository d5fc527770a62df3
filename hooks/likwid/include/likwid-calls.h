/* The functions behind likwid.h and likwid-marker.h. Include one of those. */
#ifndef TARE_LIKWID_CALLS_H
#define TARE_LIKWID_CALLS_H

#include "../tare/region.h"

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
