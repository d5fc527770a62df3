/* Lets a thread read its count of page faults without a system call.
 *
 * A second event writes an empty record into a ring at each fault, so the ring's head is a count.
 * But that adds about half the cost of a read() to each fault, which only pays if reads are
 * frequent. So each read earns credit for two faults, and the kernel stops the event when the
 * credit is used up. The ring thus never costs a program more than read() would have. */
#ifndef TARE_COUNTERS_FAULT_RING_H
#define TARE_COUNTERS_FAULT_RING_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/user_page.h"

enum { FAULT_RECORD_BYTES = sizeof(struct perf_event_header), FAULT_RING_MOST_CREDIT = 4096 };

struct fault_ring {
  user_page *page;
  uint64_t trusted_head; /* slots hold below it: `last_head`, but see software_stand_in() */
  uint64_t last_head;    /* from this head on, the kernel may have stopped the event */
  bool is_open;
  int fd;
  uint64_t credit; /* in faults */
  uint64_t faults; /* the true count, when the credit was last worked out */
};

/* Opens it, switched off, beside an event of the calling thread. Returns 0 or a negative errno. */
int fault_ring_open(struct fault_ring *ring, const struct perf_event_attr *counted);

/* In a forked child, clear `page` first. */
void fault_ring_close(struct fault_ring *ring);

static inline bool fault_ring_is_on(const struct fault_ring *ring) {
  return ring->page->data_head < ring->last_head;
}

static inline bool fault_ring_is_trusted(const struct fault_ring *ring) {
  return ring->page->data_head < ring->trusted_head;
}

/* Takes the reads since the last call, and the true count now. Switches the ring on if it pays. */
void fault_ring_weigh(struct fault_ring *ring, uint64_t reads, uint64_t faults);

/* Makes sure that a ring which should be on is, after a time in which nobody watched for breaks. */
void fault_ring_resume(const struct fault_ring *ring);

/* Switches it off, and drops its credit. */
void fault_ring_stop(struct fault_ring *ring);

#endif
