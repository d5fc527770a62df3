/* The buffer into which the kernel writes an event's records. */
#ifndef TARE_KERNEL_RING_H
#define TARE_KERNEL_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ring {
  struct perf_event_mmap_page *page;
  unsigned char *data;
  size_t size;      /* of the data: a power of two, and at least a page */
  uint64_t full_at; /* the head when a drain last found it nearly full, or 0 */
};

/* Maps the largest ring of at most `wanted` bytes that the locked-memory limits allow. Returns 0,
 * or fail() naming both limits. */
int ring_map(struct ring *ring, int fd, size_t wanted);

void ring_unmap(struct ring *ring);

/* The position after the last record that the kernel has written. */
uint64_t ring_head(const struct ring *ring);

/* A record's first words. Those past its size mean nothing. */
struct record_start {
  struct perf_event_header header;
  uint64_t words[2];
};

/* Takes the next record, unless the ring has been read up to `head`. Unlike ring_drain(), it needs
 * no large buffer, so a signal handler can use it. */
bool ring_take(const struct ring *ring, uint64_t head, struct record_start *record);

/* Room for a record that wraps around the ring's end. */
struct ring_scratch {
  uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* Returns false to leave this record, and those after it, in the ring. */
typedef bool ring_visitor(const struct perf_event_header *record, void *context);

/* Visits the records that are in the ring now, each whole and aligned, and frees their room. False
 * if one had an impossible size, for which the rest were skipped. */
bool ring_drain(struct ring *ring, struct ring_scratch *scratch, ring_visitor *visit,
                void *context);

/* Whether it was full, and has had no record since with which the kernel would tell of a loss. */
bool ring_may_hide_a_loss(const struct ring *ring);

#endif
