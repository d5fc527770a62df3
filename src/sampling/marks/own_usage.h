/* A thread reads its own CPU time, switches and page faults. */
#ifndef TARE_SAMPLING_MARKS_OWN_USAGE_H
#define TARE_SAMPLING_MARKS_OWN_USAGE_H

#include <stdbool.h>
#include <stdint.h>

struct own_usage {
  uint64_t cpu_ns, waits, preemptions, faults;
};

/* False under seccomp filters, unless there are just `harmless_filters` of them. */
bool own_filters_are_harmless(uint32_t harmless_filters);

/* The first checks the filters. The second is for a caller that already has. */
bool own_usage_read(struct own_usage *usage, uint32_t harmless_filters);
bool own_usage_read_unguarded(struct own_usage *usage);

/* How many filters the calling thread has, if they allow a reading; else 0. It starts a child. */
uint32_t own_usage_harmless_filters(void);

#endif
