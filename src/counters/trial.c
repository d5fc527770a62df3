#include "counters/trial.h"

#include <errno.h>

#include "counters/group.h"

static bool runs_at_once(const struct group *group) {
  uint64_t words[WORD_COUNTS + group->size];
  bool ran = group_switch(group, true) == 0 &&
             sys_perf_read(group->fds[0], words, sizeof words) > 0 && words[WORD_RUNNING] > 0;
  group_switch(group, false);
  return ran;
}

/* A pinned copy goes ahead of the groups that take turns, and reads as empty if it does not fit. */
static bool pinned_copy_fits(const struct group *group, struct target target) {
  int fds[group->size], fd = 0;
  unsigned opened = 0;
  while (opened < group->size && fd >= 0) {
    struct perf_event_attr attr = group->counters[opened].attr;
    attr.pinned = attr.disabled = opened == 0;
    attr.inherit = attr.inherit_thread = attr.enable_on_exec = 0;
    fd = sys_perf_open(&attr, target.pid, target.cpu, opened ? fds[0] : -1);
    if (fd >= 0) fds[opened++] = fd;
  }
  /* A copy that cannot be opened, for want of descriptors say, proves nothing. */
  bool fits = fd != -EINVAL;
  if (opened && fd >= 0) {
    uint64_t words[WORD_COUNTS + group->size];
    sys_perf_ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0);
    fits = sys_perf_read(fds[0], words, sizeof words) != 0;
    sys_perf_ioctl(fds[0], PERF_EVENT_IOC_DISABLE, 0);
  }
  while (opened) sys_perf_close(fds[--opened]);
  return fits;
}

bool group_can_run(const struct group *group, struct target target) {
  /* Another task may be asleep, so the calling thread stands in for it. */
  if (target.pid > 0 || group->counters[0].attr.enable_on_exec)
    return pinned_copy_fits(group, (struct target){0, -1});
  return runs_at_once(group) || pinned_copy_fits(group, target);
}
