/* PAPI divides events among components. Here they all come from libtare. */
#ifndef TARE_PAPI_COMPONENTS_H
#define TARE_PAPI_COMPONENTS_H

#include <stdbool.h>

enum { COMPONENT_NONE = -1, COMPONENT_CPU, COMPONENT_UNCORE, COMPONENT_SYSDETECT, COMPONENT_COUNT };

struct component {
  const char *name, *short_name, *description;
  bool disabled;           /* by the program */
  int domain, granularity; /* for sets that are created from now on */
};

extern struct component components[COMPONENT_COUNT];

/* Returns PAPI_OK, or refuses with PAPI_ENOCMP. */
int component_check(int component);

/* The PAPI_DOM bits that this user may count. */
int available_domains(void);

void components_restore_defaults(void);

#endif
