/* The buffer into which the kernel writes an event's records. */
#ifndef TARE_KERNEL_RING_H
#define TARE_KERNEL_RING_H

#include <linux/perf_event.h>
#include <stddef.h>

struct ring {
  struct perf_event_mmap_page *page;
  unsigned char *data;
  size_t size; /* of the data: a power of two, and at least a page */
};

/* Maps the largest ring of at most `wanted` bytes that the locked-memory limits allow. Returns 0,
 * or fail() naming both limits. */
int ring_map(struct ring *ring, int fd, size_t wanted);

void ring_unmap(struct ring *ring);

#endif
