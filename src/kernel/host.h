/* Facts about this machine and process. */
#ifndef TARE_KERNEL_HOST_H
#define TARE_KERNEL_HOST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "support/slice.h"

/* The number in /proc/sys/kernel/`name`, or `otherwise` if it cannot be read. */
long host_setting(const char *name, long otherwise);

/* False only if sysfs can be read and lists no PMU for the CPU's cores. */
bool host_may_have_core_pmu(void);

/* The effective ones, a bit each. */
uint64_t host_capabilities(void);

pid_t host_thread_id(void);

/* 0 if that clock cannot be read. */
uint64_t host_clock_ns(clockid_t clock);

/* Whether the calling thread can read that byte without a fault. Async-signal-safe. */
bool host_can_read(uintptr_t address);

/* How often the calling thread has been switched out, or a negative errno. */
int64_t host_own_switches(void);

/* The same for any thread of this process. Returns 0 or a negative errno. */
int host_thread_switches(pid_t thread, uint64_t *switches);

/* Sleeps for as short a time as changes the pages of the calling thread's events. */
void host_be_switched_out(void);

#endif
