#include "call_loops.h"

#define DEFINE_LOOP(name, failed)                                \
  int name(struct tare_set *set, int64_t *values, int calls) {   \
    for (int call = 0; call < calls; call++) {                   \
      if (failed) return -1;                                     \
      __asm__ volatile("" : : "r"(set), "r"(values) : "memory"); \
    }                                                            \
    return 0;                                                    \
  }

DEFINE_LOOP(loop_of_nothing, 0)
DEFINE_LOOP(loop_of_reads, tare_read(set, values) < 0)
DEFINE_LOOP(loop_of_exported_reads, (tare_read)(set, values) < 0)
DEFINE_LOOP(loop_of_resets, tare_reset(set) < 0)
DEFINE_LOOP(loop_of_accumulates, tare_accumulate(set, values) < 0)
DEFINE_LOOP(loop_of_starts_and_stops, tare_start(set) < 0 || tare_stop(set, values) < 0)
