#include "kernel/ring.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "kernel/diagnosis.h"
#include "kernel/syscalls.h"
#include "support/error.h"

int ring_map(struct ring *ring, int fd, size_t wanted) {
  size_t page_size = (size_t)getpagesize(), size = page_size;
  while (size <= wanted / 2) size *= 2;
  void *mapping = NULL;
  int error = sys_perf_map(fd, page_size + size, &mapping);
  while ((error == -EPERM || error == -ENOMEM) && size > page_size) {
    size /= 2;
    error = sys_perf_map(fd, page_size + size, &mapping);
  }
  if (error) {
    char cause[DIAGNOSIS_SIZE];
    diagnose_map(error, cause);
    return fail(error, "cannot map a buffer for samples: %s.", cause);
  }
  *ring = (struct ring){mapping, (unsigned char *)mapping + page_size, size, 0};
  return 0;
}

void ring_unmap(struct ring *ring) {
  if (ring->page) sys_perf_unmap(ring->page, (size_t)getpagesize() + ring->size);
  *ring = (struct ring){0};
}

/* Room for a mapping's path, or a sample with its stack, of which a ring holds at least four. */
static uint64_t large_record(const struct ring *ring) {
  if (ring->size < 32768) return ring->size / 2;
  return ring->size / 4 < UINT16_MAX ? ring->size / 4 : UINT16_MAX;
}

uint64_t ring_head(const struct ring *ring) {
  return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

bool ring_take(const struct ring *ring, uint64_t head, struct record_start *record) {
  uint64_t tail = ring->page->data_tail;
  if (tail >= head) return false;
  for (size_t at = 0; at < sizeof *record; at += sizeof(uint64_t))
    memcpy((char *)record + at, ring->data + ((tail + at) & (ring->size - 1)), sizeof(uint64_t));
  __atomic_store_n(&ring->page->data_tail, tail + record->header.size, __ATOMIC_RELEASE);
  return true;
}

bool ring_may_hide_a_loss(const struct ring *ring) {
  return ring->full_at && ring_head(ring) - ring->full_at < large_record(ring);
}

bool ring_drain(struct ring *ring, struct ring_scratch *scratch, ring_visitor *visit,
                void *context) {
  uint64_t head = ring_head(ring), first = ring->page->data_tail, tail = first;
  while (tail != head && head - tail <= ring->size && tail % sizeof(uint64_t) == 0) {
    size_t offset = (size_t)tail & (ring->size - 1), to_end = ring->size - offset;
    const struct perf_event_header *record = (const void *)(ring->data + offset);
    size_t size = record->size;
    if (size < sizeof *record || size > head - tail || size % sizeof(uint64_t)) break;
    if (size > to_end) {
      memcpy(scratch->words, record, to_end);
      memcpy((char *)scratch->words + to_end, ring->data, size - to_end);
      record = (const void *)scratch->words;
    }
    if (!visit(record, context)) {
      head = tail;
      break;
    }
    tail += size;
  }
  __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
  uint64_t latest = ring_head(ring); /* it may have filled meanwhile */
  if (latest - first > ring->size - large_record(ring)) ring->full_at = latest;
  return tail == head;
}
