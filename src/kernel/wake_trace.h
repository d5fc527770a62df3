/* The tracepoint that tells who wakes a thread. */
#ifndef TARE_KERNEL_WAKE_TRACE_H
#define TARE_KERNEL_WAKE_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define WAKE_TRACE_NAME "sched:sched_waking"

struct wake_trace {
  uint64_t id;
  size_t tid_offset; /* in its entries */
};

/* False if this user cannot find it, or its thread ids are not those of this pid namespace. */
bool wake_trace_find(struct wake_trace *trace);

/* Returns the thread that an entry wakes, or 0. */
pid_t wake_trace_read(const struct wake_trace *trace, const void *entry, size_t size,
                      bool *by_interrupt);

#endif
