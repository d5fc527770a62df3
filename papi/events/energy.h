/* The events of the rapl and powercap components.
 *
 * Both read the kernel's power PMU if this user may open it, because the kernel then follows the
 * counter's wrap-around. Otherwise both read powercap's zones. */
#ifndef TARE_PAPI_ENERGY_H
#define TARE_PAPI_ENERGY_H

#include "events/power_pmu.h"
#include "events/zones.h"

enum { MAX_DIES = 8 };

/* One die's share of an event. */
struct energy_source {
  const struct zone *zone; /* or NULL for the power PMU */
  int cpu;                 /* of the power PMU */
};

struct energy_event {
  char name[64]; /* with its component's before it */
  char description[64];
  int component;
  const char *setting; /* the zone's file, if the value is that and no energy; else NULL */
  double per_joule;    /* of the value's unit */
  struct power_event power;
  int source_count;
  struct energy_source sources[MAX_DIES];
};

/* Returns PAPI_OK or refuses, and comes before the next three. */
int energy_prepare(void);

/* Those that can be read here, or NULL past the end. They last. */
const struct energy_event *energy_event_at(int index);

/* One of those, or NULL. */
const struct energy_event *energy_named(const char *name);

/* Why an event is not among those, with the remedy. */
const char *energy_cause_of_absence(void);

/* Whether a name has the form of these components' names, with or without "component:::". */
bool is_energy_name(const char *name);

#endif
