/* The counters behind a set of energy events. None of these calls locks. */
#ifndef TARE_PAPI_ENERGY_COUNTERS_H
#define TARE_PAPI_ENERGY_COUNTERS_H

#include "events/energy.h"

/* A bit in a result, beside TARE_SOME_NOT_COUNTED. */
enum { SOME_ENERGY_LOST = 1 << 16 };

#define ENERGY_LOST_CAUSE                                                                        \
  "an energy is missing: its counter could not be read, or may have wrapped around unseen. "     \
  "Read it once a minute, or set kernel.perf_event_paranoid to 0, which lets the kernel follow " \
  "it."

struct energy_counters;

/* Returns PAPI_OK or refuses. */
int energy_counters_open(struct energy_counters **result, const struct energy_event *const *events,
                         int count);

/* NULL is allowed. */
void energy_counters_close(struct energy_counters *energy);

void energy_counters_start(struct energy_counters *energy);
void energy_counters_stop(struct energy_counters *energy);

/* Gives the energies since the start or the last reset, and the settings as they are. With `reset`
 * the energies begin again at zero. Returns 0, or TARE_SOME_NOT_COUNTED | SOME_ENERGY_LOST. */
int energy_counters_read(struct energy_counters *energy, long long *values, bool reset);

#endif
