/* A set's events and options, and the list, scope and flags that they make for libtare. */
#ifndef TARE_PAPI_PLAN_H
#define TARE_PAPI_PLAN_H

#include <papi.h>
#include <stdbool.h>
#include <sys/types.h>
#include <tare/overflow.h>

#include "sets/energy_counters.h"

enum { MAX_MEMBERS = 192, NO_CPU = -1 };

struct set_member {
  int code;
  int threshold;           /* of overflow, or 0 */
  struct profile *profile; /* what an overflow adds to, in place of calling the handler */
};

/* All that decides how the counters are opened. */
struct plan {
  int component, domain, granularity;
  int cpu;       /* that the set is attached to, or NO_CPU */
  pid_t tid;     /* likewise, or 0 */
  int named_cpu; /* that the events' names give, or NO_CPU */
  bool inherit, multiplexed;
  PAPI_overflow_handler_t handler;
  int count;
  struct set_member members[MAX_MEMBERS];
};

bool plan_counts_caller_alone(const struct plan *plan);

/* Overflows go to `handler`, with `data`. Returns PAPI_OK or refuses. */
int plan_open(const struct plan *plan, void (*handler)(const struct tare_overflow *), void *data,
              struct tare_set **counters);

/* The same for a plan of an energy component. */
int plan_open_energy(const struct plan *plan, struct energy_counters **energy);

/* Whether an event is one of a powercap zone's settings. */
bool plan_has_settings(const struct plan *plan);

/* Makes the event the last member, and opens nothing. Returns PAPI_OK or refuses. */
int plan_add(struct plan *plan, int code);

/* An event's place among the members, or -1. */
int plan_find(const struct plan *plan, int code);

#endif
