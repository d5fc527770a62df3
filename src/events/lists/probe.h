/* Asks the kernel whether events open, and remembers its answers. */
#ifndef TARE_EVENTS_PROBE_H
#define TARE_EVENTS_PROBE_H

#include "events/event.h"

struct probe_verdict {
  int error; /* negative, or 0 */
  const char *cause;
};

/* Starts zeroed but for the first two. */
struct prober {
  struct names *names;
  bool each; /* open every encoding, not one for all of its sort */
  struct probe *probes;
  size_t count;
};

struct probe_verdict probe_encoding(struct prober *prober, const struct encoding *encoding);

/* Whether the PMU lets this user count at all. */
struct probe_verdict probe_pmu(struct prober *prober, struct pmu *pmu);

/* How many copies of one event the kernel takes in a group on a core PMU. */
int probe_counters(struct names *names, struct pmu *core);

/* The enum tare_availability for a verdict's error. */
int availability_of(int error);

#endif
