/* LIKWID's marker macros, for tare's regions. They do nothing unless LIKWID_PERFMON is defined. */
#ifndef TARE_LIKWID_MARKER_H
#define TARE_LIKWID_MARKER_H

#ifdef LIKWID_PERFMON
#include "likwid-calls.h"
#define TARE_LIKWID_CALL(call) call
#else
#define TARE_LIKWID_CALL(call)
#endif

#define LIKWID_MARKER_INIT TARE_LIKWID_CALL(likwid_markerInit())
#define LIKWID_MARKER_THREADINIT TARE_LIKWID_CALL(likwid_markerThreadInit())
#define LIKWID_MARKER_SWITCH TARE_LIKWID_CALL(likwid_markerNextGroup())
#define LIKWID_MARKER_CLOSE TARE_LIKWID_CALL(likwid_markerClose())
#define LIKWID_MARKER_REGISTER(tag) TARE_LIKWID_CALL(likwid_markerRegisterRegion(tag))
#define LIKWID_MARKER_START(tag) TARE_LIKWID_CALL(likwid_markerStartRegion(tag))
#define LIKWID_MARKER_STOP(tag) TARE_LIKWID_CALL(likwid_markerStopRegion(tag))
#define LIKWID_MARKER_RESET(tag) TARE_LIKWID_CALL(likwid_markerResetRegion(tag))
#define LIKWID_MARKER_GET(tag, event_count, events, seconds, calls) \
  TARE_LIKWID_CALL(likwid_markerGetRegion(tag, event_count, events, seconds, calls))

#endif
