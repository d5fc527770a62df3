/* What differs between the kinds of thing that a group can count. */
#ifndef TARE_COUNTERS_SOURCE_H
#define TARE_COUNTERS_SOURCE_H

#include "counters/set.h"

struct count_source {
  /* Asks the kernel for the group's words of a snapshot. Returns 0 or a negative errno. */
  int (*read)(const struct counter_set *set, const struct group *group, uint64_t *words);

  /* Makes the group ready to be read by its own thread in user mode, or gives it a `path_reason`.
   * Returns 0, or the negative errno for which a page could not be mapped. */
  int (*map)(const struct counter_set *set, struct group *group);

  /* The rest are for a group that is mapped. A refresh of the cache has three steps. First
   * inspect() fills in the slots of each group's counters. Then the cache takes its tick. Last, for
   * each group that is cached, anchor() completes the slots and writes the group's part of the
   * cache's snapshot as of that tick. anchor() returns 0 or fail(). */
  enum group_mode (*inspect)(struct group *group);
  int (*anchor)(struct counter_set *set, struct group *group);

  /* Called after the counted thread had to ask the kernel. Returns whether a refresh would now make
   * that needless. May be NULL. */
  bool (*was_read)(struct counter_set *set, struct group *group, const uint64_t *snapshot);

  /* The path by which the counted thread would read the group now. */
  enum tare_path (*path)(const struct counter_set *set, const struct group *group,
                         const char **reason);
};

extern const struct count_source source_hardware; /* perf events of a core PMU */
extern const struct count_source source_software; /* the kernel's clocks, switches and faults */
extern const struct count_source source_rusage;   /* the same, with switches from getrusage() */
extern const struct count_source source_kernel;   /* perf events that only the kernel can read */
extern const struct count_source source_wall_clock;

#endif
