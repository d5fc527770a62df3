/* Where sysfs describes the PMUs. */
#ifndef TARE_KERNEL_PMU_FOLDERS_H
#define TARE_KERNEL_PMU_FOLDERS_H

#include <stdbool.h>

#include "support/slice.h"

#define HOST_PMU_DIRECTORY "/sys/bus/event_source/devices"

/* Whether a PMU of this name is a core's. Opening a file in each PMU's folder would be slow. */
static inline bool host_names_core_pmu(struct slice name) {
  return slice_is(name, "cpu") || slice_begins(name, "cpu_") || slice_begins(name, "armv") ||
         slice_begins(name, "apple_");
}

#endif
