/* PAPI divides events among components. All but the energy components' come from libtare. */
#ifndef TARE_PAPI_COMPONENTS_H
#define TARE_PAPI_COMPONENTS_H

#include <papi.h>
#include <stdbool.h>
#include <tare/machine.h>

enum {
  COMPONENT_NONE = -1,
  COMPONENT_CPU,
  COMPONENT_UNCORE,
  COMPONENT_SYSDETECT,
  COMPONENT_RAPL,
  COMPONENT_POWERCAP,
  COMPONENT_COUNT
};

static inline bool component_is_energy(int component) {
  return component == COMPONENT_RAPL || component == COMPONENT_POWERCAP;
}

enum { GRANULARITIES = PAPI_GRN_THR | PAPI_GRN_PROC | PAPI_GRN_SYS | PAPI_GRN_SYS_CPU };

struct component {
  const char *name, *short_name, *description;
  bool disabled;           /* by the program */
  int domain, granularity; /* for sets that are created from now on */
};

extern struct component components[COMPONENT_COUNT];

/* The defaults, which another thread may be setting. */
int component_domain(int component);
int component_granularity(int component);

/* Returns PAPI_OK, or refuses with PAPI_ENOCMP. */
int component_check(int component);

/* The PAPI_DOM bits that this user may count, or a refusal. */
int available_domains(void);

/* How long the kernel leaves multiplexed events on the counters. */
int multiplex_interval_ns(void);

int component_of_entry(const struct tare_entry *entry);
int component_of_pmu(const struct tare_pmu *pmu);

void components_restore_defaults(void);

#endif
