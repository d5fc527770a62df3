/* What the environment asks of the high-level calls. */
#ifndef TARE_PAPI_HIGH_LEVEL_SETTINGS_H
#define TARE_PAPI_HIGH_LEVEL_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <tare/tare.h>

#include "events/energy.h"

enum { MAX_COLUMNS = 1 + TARE_MAX_EVENTS, MAX_ENERGIES = 64 };

struct refusal {
  char *name, *cause;
};

struct settings {
  bool verbose, report, multiplex;
  bool has_levels;
  bool is_level[MAX_COLUMNS]; /* by the regions' columns, of which the first is elapsed time */
  bool counts_nothing;        /* so the one event that regions need is not shown */
  char *events;               /* for the regions */
  uint64_t flags;             /* likewise */
  struct refusal refused[TARE_MAX_EVENTS]; /* names that were kept from the regions */
  size_t refused_count;
  const struct energy_event *energies[MAX_ENERGIES]; /* which are read beside the regions */
  int energy_count;
};

extern struct settings settings;

/* Returns PAPI_OK or refuses. */
int settings_read(void);

/* A line on standard error, unless that could hurt the program: see tare_warn(). */
void tell(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
