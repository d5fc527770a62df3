#include "counters/group_fit.h"

#include <errno.h>

#include "counters/group.h"
#include "counters/state.h"
#include "kernel/host.h"

enum { PMU_TYPE_SHIFT = 32, MAX_DEALS = 3 };

/* A tick rotated it in, at the expense of a group that was running. */
static bool took_a_turn(const uint64_t *words) {
  return words[WORD_RUNNING] > 0 && words[WORD_RUNNING] < words[WORD_ENABLED];
}

/* Groups that a test of fit pushed off would wait for the next tick. A new event makes the kernel
 * deal the counters at once, and comes last in the queue itself, unless a tick falls in its short
 * life.
 */
static void give_counters_back(const struct group *group, struct target target) {
  struct perf_event_attr attr = group->counters[0].attr;
  attr.pinned = attr.disabled = attr.inherit = attr.inherit_thread = attr.enable_on_exec = 0;
  attr.sample_period = attr.precise_ip = 0;
  bool again = true;
  for (int tries = 0; again && tries < MAX_DEALS; tries++) {
    int fd = sys_perf_open(&attr, target.pid, target.cpu, -1);
    if (fd < 0) return;
    uint64_t words[WORD_COUNTS + 1];
    again = sys_perf_ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) == 0 &&
            sys_perf_read(fd, words, sizeof words) > 0 && took_a_turn(words);
    sys_perf_close(fd);
  }
}

/* It is read only once it is off again: see user_page_map(). */
static bool runs_at_once(const struct group *group, struct target target) {
  uint64_t words[WORD_COUNTS + group->size];
  bool ran = group_switch(group, true) == 0 && group_switch(group, false) == 0 &&
             sys_perf_read(group->fds[0], words, sizeof words) > 0 && words[WORD_RUNNING] > 0;
  /* After a rotation it can go ahead of a running set, and nothing shows that. */
  if (ran && groups_any_enabled()) give_counters_back(group, target);
  return ran;
}

/* Returns 0, or the kernel's error with nothing left open. */
static int open_pinned_copy(const struct group *group, struct target target, int *fds) {
  for (unsigned i = 0; i < group->size; i++) {
    struct perf_event_attr attr = group->counters[i].attr;
    /* Arm's check of the members leaves out a disabled leader, unless that awaits an exec. */
    attr.pinned = attr.disabled = attr.enable_on_exec = i == 0;
    attr.inherit = attr.inherit_thread = 0;
    int fd = fds[i] = sys_perf_open(&attr, target.pid, target.cpu, i ? fds[0] : -1);
    if (fd >= 0) continue;
    while (i) sys_perf_close(fds[--i]);
    return fd;
  }
  return 0;
}

/* The copy goes ahead of the groups that take turns. */
static int start_pinned_copy(const struct group *group, struct target target, int *fds) {
  int error = open_pinned_copy(group, target, fds);
  if (!error) sys_perf_ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0);
  return error;
}

static void end_pinned_copy(const struct group *group, const int *fds) {
  sys_perf_ioctl(fds[0], PERF_EVENT_IOC_DISABLE, 0);
  for (unsigned i = group->size; i > 0; i--) sys_perf_close(fds[i - 1]);
}

/* For a group that cannot be tried. The kernel checks each new member, so one more can stand for
 * the watchdog's count of cycles. */
static bool leaves_room_for_watchdog(const struct group *group, struct target target, int leader) {
  if (host_setting("nmi_watchdog", 0) <= 0) return true;
  uint64_t type = group->pmu->one_of_core_types ? group->pmu->type : 0;
  struct perf_event_attr attr = {.size = sizeof attr,
                                 .type = PERF_TYPE_HARDWARE,
                                 .config = type << PMU_TYPE_SHIFT | PERF_COUNT_HW_CPU_CYCLES,
                                 .exclude_kernel = 1,
                                 .exclude_hv = 1};
  int fd = sys_perf_open(&attr, target.pid, target.cpu, leader);
  if (fd >= 0) sys_perf_close(fd);
  return fd != -EINVAL;
}

/* A pinned group reads as empty if it does not fit. */
static bool pinned_copy_fits(const struct group *group, struct target target) {
  int fds[group->size];
  int error = start_pinned_copy(group, target, fds);
  /* A copy that cannot be opened, for want of descriptors say, proves nothing. */
  if (error) return error != -EINVAL;
  uint64_t words[WORD_COUNTS + group->size];
  ssize_t got = sys_perf_read(fds[0], words, sizeof words);
  bool fits = got != 0;
  /* It is for another type of core than this one. */
  if (got > 0 && !words[WORD_RUNNING] && group->pmu->one_of_core_types)
    fits = leaves_room_for_watchdog(group, target, fds[0]);
  end_pinned_copy(group, fds);
  give_counters_back(group, target);
  return fits;
}

/* Tries the group while copies of the set's pinned groups, from `first` on, hold their counters. */
static bool runs_beside_pinned(const struct counter_set *set, unsigned first,
                               const struct group *group, struct target target, bool stand_in) {
  for (unsigned g = first; g < set->group_count; g++) {
    const struct group *pinned = &set->groups[g];
    if (pinned->pmu != group->pmu || !pinned->counters[0].attr.pinned) continue;
    int fds[pinned->size];
    if (start_pinned_copy(pinned, target, fds) < 0) continue;
    bool runs = runs_beside_pinned(set, g + 1, group, target, stand_in);
    end_pinned_copy(pinned, fds);
    give_counters_back(pinned, target);
    return runs;
  }
  return (!stand_in && runs_at_once(group, target)) || pinned_copy_fits(group, target);
}

static bool fits_beside_watchdog_alone(const struct group *group, struct target target) {
  int fds[group->size];
  int error = open_pinned_copy(group, target, fds);
  if (error) return error != -EINVAL;
  bool fits = leaves_room_for_watchdog(group, target, fds[0]);
  end_pinned_copy(group, fds);
  return fits;
}

bool group_can_run(const struct counter_set *set, const struct group *group, struct target target) {
  bool beside_pinned_set = group->pmu->kind == PMU_CORE && state_any_pinned_set_runs();
  /* The calling thread stands in for another task or a cgroup, which may be asleep. It does for a
   * whole CPU too where a pinned copy there would end the count of a thread's pinned set. */
  bool stand_in = target.pid > 0 || pid_is_cgroup(target.pid) ||
                  group->counters[0].attr.enable_on_exec || (target.pid == -1 && beside_pinned_set);
  if (stand_in) target = (struct target){0, -1};
  if (runs_beside_pinned(set, 0, group, target, stand_in)) return true;
  /* One pinned set may be opened while another runs, to be started after it. */
  return beside_pinned_set && set->options.flags & TARE_PINNED &&
         fits_beside_watchdog_alone(group, target);
}
