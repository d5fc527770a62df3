#include "counters/exec_check.h"

#include <errno.h>

#include "kernel/diagnosis.h"
#include "kernel/syscalls.h"
#include "support/error.h"

int exec_check_open(struct counter_set *set) {
  const struct group *group = set->groups, *end = set->groups + set->group_count;
  while (group < end && !group->counters[0].attr.enable_on_exec) group++;
  if (group == end || group->target_count != 1) return 0;
  struct perf_event_attr attr = {.size = sizeof attr,
                                 .type = PERF_TYPE_SOFTWARE,
                                 .config = PERF_COUNT_SW_PAGE_FAULTS,
                                 .disabled = 1,
                                 .enable_on_exec = 1,
                                 .exclude_kernel = 1,
                                 .exclude_hv = 1,
                                 .inherit = group->counters[0].attr.inherit,
                                 .inherit_thread = group->counters[0].attr.inherit_thread};
  struct target target = {set->options.pid, -1};
  int fd = sys_perf_open(&attr, target.pid, target.cpu, -1);
  if (fd == -ESRCH) return 0; /* the one thread that is left is not the first */
  if (fd < 0) {
    char cause[DIAGNOSIS_SIZE];
    diagnose_open(fd, &attr, false, target, cause);
    return fail(fd, "cannot watch for the exec of process %d: %s.", target.pid, cause);
  }
  set->exec_check = fd;
  return 0;
}

void exec_check_close(const struct counter_set *set) {
  if (set->exec_check >= 0) sys_perf_close(set->exec_check);
}

bool exec_check_saw_program(const struct counter_set *set) {
  uint64_t faults = 0;
  if (set->exec_check < 0) return true;
  return sys_perf_read(set->exec_check, &faults, sizeof faults) > 0 && faults > 0;
}
