/* The sources of events. Only events of one PMU share a group. */
#ifndef TARE_EVENTS_PMU_H
#define TARE_EVENTS_PMU_H

#include <stdbool.h>

enum pmu_kind {
  PMU_CORE,     /* the CPU's own counters, which user mode may be able to read */
  PMU_SOFTWARE, /* kept by the kernel, and never short of counters */
  PMU_OTHER
};

/* There is one of these for each PMU, and it lasts as long as the process. */
struct pmu {
  const char *name;
  enum pmu_kind kind;
  const char *cpus;       /* where its events open, such as "0-7"; NULL for anywhere */
  bool system_wide;       /* counts on `cpus` whatever the scope, as uncore PMUs do */
  bool one_of_core_types; /* counts a thread only while it runs on `cpus` */
};

extern const struct pmu pmu_software, pmu_core;

#endif
