#include "papi_loops.h"

#include <papi.h>

#define DEFINE_LOOP(name, failed)                                \
  int name(int set, long long *values, int calls) {              \
    for (int call = 0; call < calls; call++) {                   \
      if (failed) return -1;                                     \
      __asm__ volatile("" : : "r"(set), "r"(values) : "memory"); \
    }                                                            \
    return 0;                                                    \
  }

DEFINE_LOOP(papi_loop_of_nothing, 0)
DEFINE_LOOP(papi_loop_of_reads, PAPI_read(set, values))
DEFINE_LOOP(papi_loop_of_starts_and_stops, PAPI_start(set) || PAPI_stop(set, values))
DEFINE_LOOP(papi_loop_of_regions, PAPI_hl_region_begin("r") || PAPI_hl_region_end("r"))
