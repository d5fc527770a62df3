#include "kernel/ring.h"

#include <errno.h>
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
  *ring = (struct ring){mapping, (unsigned char *)mapping + page_size, size};
  return 0;
}

void ring_unmap(struct ring *ring) {
  if (ring->page) sys_perf_unmap(ring->page, (size_t)getpagesize() + ring->size);
  *ring = (struct ring){0};
}
