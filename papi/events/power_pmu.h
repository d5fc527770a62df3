/* The kernel's power PMU, one package at a time. A libtare set always adds the packages up. */
#ifndef TARE_PAPI_POWER_PMU_H
#define TARE_PAPI_POWER_PMU_H

#include <stdbool.h>
#include <stdint.h>

struct power_event {
  uint32_t type;
  uint64_t config;
  double joules; /* in one count */
};

struct power_counter {
  int fd;
  uint64_t id; /* tells it from a file that has taken its number */
};

/* For a name such as "power/energy-pkg/". Returns 0 or a negative errno. */
int power_encode(const char *name, struct power_event *event);

/* The CPUs that stand for the packages or dies. Fills at most `capacity`, and returns how many. */
int power_cpus(int *cpus, int capacity);

/* The counter runs from now on. Returns 0 or a negative errno. */
int power_open(const struct power_event *event, int cpu, struct power_counter *counter);
bool power_read(const struct power_counter *counter, uint64_t *count);
void power_close(const struct power_counter *counter);

#endif
