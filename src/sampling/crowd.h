/* A family that is no tree: every process of the machine, or those of a cgroup. */
#ifndef TARE_SAMPLING_CROWD_H
#define TARE_SAMPLING_CROWD_H

#include "sampling/family.h"

/* `cgroup` may be NULL, for the machine. Returns 0 or fail(). */
int crowd_choose(struct family *family, const char *cgroup);

struct crowd_time {
  uint64_t ns, cpus; /* only differences of the first count, while the second stays the same */
};

struct crowd_time crowd_cpu_time(const struct family *family);

#endif
