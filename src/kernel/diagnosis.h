/* Turns the kernel's errno into a cause and a remedy. The texts end without a full stop. */
#ifndef TARE_KERNEL_DIAGNOSIS_H
#define TARE_KERNEL_DIAGNOSIS_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

#include "kernel/targets.h"

enum { DIAGNOSIS_SIZE = 320 };

/* `error` is negative. `on_core` says that the event belongs to the CPU's own PMU. */
void diagnose_open(int error, const struct perf_event_attr *attr, bool on_core,
                   struct target target, char text[DIAGNOSIS_SIZE]);

void diagnose_map(int error, char text[DIAGNOSIS_SIZE]);

#endif
