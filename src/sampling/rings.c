#include "sampling/rings.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "kernel/descriptor_share.h"
#include "kernel/descriptors.h"
#include "kernel/diagnosis.h"
#include "kernel/syscalls.h"
#include "kernel/targets.h"
#include "sampling/layout.h"
#include "support/error.h"

/* An epoll file sends no signal, so its signal number is free to show that the file is ours. */
enum { EPOLL_MARK = SIGSTKFLT };

static bool has_epoll(const struct rings *rings) {
  return rings->epoll >= 0 && fcntl(rings->epoll, F_GETSIG) == EPOLL_MARK;
}

static int open_epoll(struct rings *rings) {
  int fd = descriptor_off_streams(epoll_create1(EPOLL_CLOEXEC));
  if (fd >= 0 && fcntl(fd, F_SETSIG, EPOLL_MARK) == 0) {
    rings->epoll = fd;
    return 0;
  }
  int error = fd < 0 ? fd : -errno;
  if (fd >= 0) close(fd);
  return fail(error, "cannot make the descriptor that a sampler is waited on by: %s.",
              strerror(-error));
}

/* Without it the drains still come on time, only not early. */
static void watch(const struct rings *rings, int fd, int operation) {
  if (has_epoll(rings) && descriptor_is_ours(fd))
    epoll_ctl(rings->epoll, operation, fd, &(struct epoll_event){.events = EPOLLIN});
}

static struct perf_event_attr idle_event(void) {
  return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                  .type = PERF_TYPE_SOFTWARE,
                                  .config = PERF_COUNT_SW_DUMMY,
                                  .disabled = 1,
                                  .exclude_kernel = 1,
                                  .exclude_hv = 1};
}

bool rings_may_be_on_cpus(void) {
  struct perf_event_attr attr = idle_event();
  int fd = sys_perf_open(&attr, -1, sched_getcpu(), -1);
  if (fd >= 0) sys_perf_close(fd);
  return fd >= 0;
}

static int open_ring(struct cpu_ring *ring, const struct rings *rings) {
  struct target target = {rings->on_cpus ? -1 : 0, ring->cpu};
  struct perf_event_attr attr = idle_event();
  attr.watermark = 1;
  attr.wakeup_watermark = (uint32_t)rings->watermark;
  layout_set_clock(&attr, rings->monotonic);
  ring->fd = sys_perf_open(&attr, target.pid, target.cpu, -1);
  if (ring->fd < 0) {
    char cause[DIAGNOSIS_SIZE];
    diagnose_open(ring->fd, &attr, false, target, cause);
    return fail(ring->fd, "cannot open a buffer for samples: %s.", cause);
  }
  int error = ring_map(&ring->ring, ring->fd, (size_t)rings->bytes);
  if (!error) watch(rings, ring->fd, EPOLL_CTL_ADD);
  return error;
}

/* Returns 1 if a ring came out smaller than the others. */
static int open_equal_rings(struct rings *rings, const struct targets *cpus) {
  if (!(rings->items = calloc(cpus->count, sizeof *rings->items))) return fail_no_memory();
  while (rings->count < cpus->count) {
    struct cpu_ring *ring = &rings->items[rings->count];
    ring->cpu = cpus->items[rings->count++].cpu;
    int error = open_ring(ring, rings);
    if (error && (error != -EPERM || ring->fd < 0 || rings->bytes == (uint64_t)getpagesize()))
      return error;
    if (ring->ring.size < rings->bytes) return 1;
  }
  return 0;
}

int rings_open(struct rings *rings) {
  struct targets cpus = {0};
  uint64_t size = (uint64_t)getpagesize(), watermark = rings->watermark;
  while (size <= rings->bytes / 2) size *= 2;
  int result = rings->epoll < 0 ? open_epoll(rings) : 0;
  if (!result) result = targets_add_cpus(&cpus, NULL);
  for (bool again = !result; again; again = result > 0, size /= 2) {
    rings_close(rings);
    rings->bytes = size;
    rings->watermark = watermark && watermark < size ? watermark : size / 2;
    result = open_equal_rings(rings, &cpus);
  }
  targets_free(&cpus);
  return result;
}

static void close_all(struct rings *rings, bool is_owner) {
  for (struct cpu_ring *ring = rings->items; rings->count; ring++, rings->count--) {
    if (ring->fd < 0) continue;
    if (is_owner) watch(rings, ring->fd, EPOLL_CTL_DEL);
    if (is_owner) ring_unmap(&ring->ring);
    sys_perf_close(ring->fd);
  }
  free(rings->items);
  rings->items = NULL;
}

void rings_close(struct rings *rings) {
  close_all(rings, true);
}

void rings_free(struct rings *rings, bool is_owner) {
  close_all(rings, is_owner);
  if (has_epoll(rings)) close(rings->epoll);
}
