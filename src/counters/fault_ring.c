#include "counters/fault_ring.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "kernel/descriptor_share.h"
#include "kernel/syscalls.h"

enum { CREDIT_A_READ = 2, LEAST_CREDIT = 32 /* which is worth the calls that switch it on */ };

static size_t mapping_size(void) {
  return 2 * (size_t)getpagesize();
}

int fault_ring_open(struct fault_ring *ring, const struct perf_event_attr *counted) {
  struct perf_event_attr attr = *counted;
  attr.read_format = attr.sample_type = 0;
  attr.pinned = 0;
  attr.disabled = 1;
  attr.sample_period = 1;
  enum descriptor_share earlier = share_restrict(SHARE_OPTIONAL);
  int fd = sys_perf_open(&attr, 0, -1, -1);
  share_restrict(earlier);
  if (fd < 0) return fd;
  void *mapping;
  int error = sys_perf_map_unread(fd, mapping_size(), &mapping);
  if (error) {
    sys_perf_close(fd);
    return error;
  }
  *ring = (struct fault_ring){mapping, .is_open = true, .fd = fd};
  (void)ring->page->data_head; /* takes the page fault now, not in the first read */
  return 0;
}

void fault_ring_close(struct fault_ring *ring) {
  if (ring->page) sys_perf_unmap((void *)ring->page, mapping_size());
  if (ring->is_open) sys_perf_close(ring->fd);
  *ring = (struct fault_ring){0};
}

/* The kernel stops the event a moment after its last record, and disabling it settles that. What is
 * left of an earlier grant stays, which only makes the event run on for longer than is relied on.
 */
static void switch_on(struct fault_ring *ring) {
  if (sys_perf_ioctl(ring->fd, PERF_EVENT_IOC_DISABLE, 0) < 0) return;
  uint64_t head = ring->page->data_head;
  if (sys_perf_ioctl(ring->fd, PERF_EVENT_IOC_REFRESH, ring->credit) == 0)
    ring->trusted_head = ring->last_head = head + ring->credit * FAULT_RECORD_BYTES;
}

void fault_ring_weigh(struct fault_ring *ring, uint64_t reads, uint64_t faults) {
  uint64_t earned = ring->credit + CREDIT_A_READ * reads, spent = faults - ring->faults;
  ring->faults = faults;
  ring->credit = earned > spent ? earned - spent : 0;
  if (ring->credit > FAULT_RING_MOST_CREDIT) ring->credit = FAULT_RING_MOST_CREDIT;
  if (ring->credit >= LEAST_CREDIT && !fault_ring_is_on(ring)) switch_on(ring);
}

void fault_ring_resume(const struct fault_ring *ring) {
  if (fault_ring_is_on(ring)) sys_perf_ioctl(ring->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void fault_ring_stop(struct fault_ring *ring) {
  sys_perf_ioctl(ring->fd, PERF_EVENT_IOC_DISABLE, 0);
  ring->trusted_head = ring->last_head = ring->credit = 0;
}
