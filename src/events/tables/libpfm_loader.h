/* Loads libpfm4 when it is first wanted, and lets one thread at a time into it. */
#ifndef TARE_EVENTS_LIBPFM_LOADER_H
#define TARE_EVENTS_LIBPFM_LOADER_H

#include <stdbool.h>

#include "events/tables/libpfm_abi.h"

struct libpfm {
  struct libpfm_calls call;
  struct libpfm_pmu *pmus; /* every one that it has tables for */
  size_t pmu_count;
};

/* NULL if it cannot be had. `for_other_cpus` makes it encode for PMUs that are not here.
 * A thread may enter again before it leaves, with the same argument. */
const struct libpfm *libpfm_enter(bool for_other_cpus);
void libpfm_leave(void);

/* What to do if libpfm4 cannot be had, or "". */
const char *libpfm_obstacle(void);

#endif
