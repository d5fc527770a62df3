/* For -a and -G: a family that consists of every process of the machine, or of a cgroup. */
#ifndef TARE_SAMPLING_PROCESSES_SYSTEM_WIDE_H
#define TARE_SAMPLING_PROCESSES_SYSTEM_WIDE_H

#include "sampling/processes/family.h"

/* `cgroup` may be NULL, for the machine. Returns 0 or fail(). */
int system_wide_choose(struct family *family, const char *cgroup);

struct system_wide_time {
  uint64_t ns, cpus; /* compare two times only if `cpus` is the same */
};

struct system_wide_time system_wide_cpu_time(const struct family *family);

#endif
