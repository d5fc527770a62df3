#include "sampling/source.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "kernel/syscalls.h"
#include "kernel/user_page.h"

enum { MEM_LOADS_AUX = 0x8203 };

/* It keeps the sampled event's layout, as the kernel tells of throttling in the leader's name. */
static int open_companion(struct perf_event_attr attr, struct target target) {
  attr.config = MEM_LOADS_AUX;
  attr.config1 = attr.sample_period = 0;
  attr.precise_ip = attr.freq = attr.disabled = attr.enable_on_exec = 0;
  return sys_perf_open(&attr, target.pid, target.cpu, -1);
}

int source_open(const struct sample_source *source, struct target target,
                struct open_source *opened) {
  struct perf_event_attr attr = source->attr;
  attr.size = sizeof attr;
  attr.disabled = 1;
  *opened = (struct open_source){-1, -1};
  if (source->needs_companion) {
    int companion = open_companion(attr, target);
    if (companion < 0) return companion;
    opened->companion = companion;
    attr.pinned = 0; /* only a leader may be */
  }
  int fd = target_open(target, &attr, opened->companion);
  if (fd < 0) {
    if (source->needs_companion) sys_perf_close(opened->companion);
    return fd;
  }
  opened->fd = fd;
  return 0;
}

void source_close(struct open_source opened) {
  sys_perf_close(opened.fd);
  if (opened.companion >= 0) sys_perf_close(opened.companion);
}

static struct open_result try_on(struct sample_source *source, struct target target) {
  struct open_source opened;
  int error = source_open(source, target, &opened);
  if (error == -ENODATA && source->on_core) {
    source->needs_companion = true;
    error = source_open(source, target, &opened);
  }
  if (error) return (struct open_result){.error = error};
  struct open_result result = {.user_reads = true};
  user_page *page;
  if (user_page_map(opened.fd, &page) == 0) {
    result = (struct open_result){0, page->cap_user_rdpmc, page->cap_user_time_zero};
    user_page_unmap(page);
  }
  source_close(opened);
  return result;
}

struct open_result source_try_open(struct sample_source *source, enum try_place place) {
  if (place == RATHER_ON_CPU) {
    int cpu = source->cpus ? (int)strtol(source->cpus, NULL, 10) : sched_getcpu();
    struct open_result result = try_on(source, (struct target){-1, cpu});
    if (!result.error) return result;
  }
  return try_on(source, (struct target){0, -1});
}
