#include "sampling/processes/family_clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "kernel/host.h"
#include "kernel/syscalls.h"
#include "sampling/processes/facts.h"

static uint64_t since(uint64_t *last, uint64_t now) {
  uint64_t gain = now > *last ? now - *last : 0;
  *last += gain;
  return gain;
}

static uint64_t take_up_to(uint64_t *from, uint64_t most) {
  uint64_t taken = *from < most ? *from : most;
  *from -= taken;
  return taken;
}

/* The kernel's numbering of CPU clocks, for which libc would make a system call. 0 on failure. */
static uint64_t cpu_clock_ns(pid_t id, bool is_thread) {
  enum { SCHEDULED = 2, PER_THREAD = 4 };
  return host_clock_ns((clockid_t)(~(unsigned)id << 3 | SCHEDULED | (is_thread ? PER_THREAD : 0)));
}

static uint64_t own_children_ns(void) {
  struct rusage usage = {0};
  getrusage(RUSAGE_CHILDREN, &usage);
  return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000 +
         (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

struct gains {
  uint64_t own_ns, reaped_ns;
};

/* Returns false if another process has taken the member's id. */
static bool read_member(struct family_clock *clock, struct family *family,
                        struct family_member *member, struct gains *gains) {
  struct process_facts facts;
  uint64_t own_ns = member->is_gone ? 0 : cpu_clock_ns(member->pid, false);
  bool has_facts = own_ns && process_read_facts(member->pid, &facts);
  if (has_facts && member->birth && member->birth != facts.birth) return false;
  gains->own_ns += since(&member->own_ns, own_ns);
  if (has_facts) {
    member->birth = facts.birth;
    clock->misses_children |= facts.ignores_children && member->has_forked;
    gains->reaped_ns += since(&member->reaped_ns, facts.reaped_ns);
    if (member == family->members && facts.parent == getpid()) clock->child = member->pid;
  } else if (!own_ns) {
    family->departed_ns += member->own_ns + member->reaped_ns;
    member->own_ns = member->reaped_ns = 0;
  }
  return true;
}

/* The recorder may have other children, so the gain is held to what the program could have used. */
static uint64_t gain_of_reaped_child(struct family_clock *clock, const struct family *family,
                                     uint64_t elapsed_ns) {
  if (!clock->child) return 0;
  uint64_t gain = since(&clock->own_children_ns, own_children_ns());
  const struct family_member *child = family_find(family, clock->child);
  if (child && child->own_ns) return 0;
  clock->child = 0;
  return take_up_to(&gain, clock->departed_ns + (uint64_t)FAMILY_CLOCK_SLACK_NS +
                               elapsed_ns * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN));
}

/* The machine's sum jumps when a CPU comes or goes. */
static uint64_t system_wide_gain(struct family_clock *clock, const struct family *family) {
  struct system_wide_time now = system_wide_cpu_time(family);
  if (now.cpus != clock->system_wide.cpus) clock->system_wide = now;
  return since(&clock->system_wide.ns, now.ns);
}

uint64_t family_clock_read(struct family_clock *clock, struct family *family, uint64_t now_ns) {
  if (family->only_thread) return since(&clock->thread_ns, cpu_clock_ns(family->only_thread, true));
  if (family->find_members) return system_wide_gain(clock, family);
  struct gains gains = {0};
  /* Parents are read first, so a child's time shows in theirs no sooner than the child has gone. */
  for (size_t i = 0; i < family->count;) {
    if (read_member(clock, family, &family->members[i], &gains))
      i++;
    else
      family_remove(family, family->members[i].pid);
  }
  /* A parent that is not the program's, or ignores its children, never shows their time. */
  clock->earlier_departed_ns =
      take_up_to(&clock->earlier_departed_ns, (uint64_t)FAMILY_CLOCK_SLACK_NS) + clock->departed_ns;
  clock->departed_ns = take_up_to(&family->departed_ns, UINT64_MAX);
  gains.reaped_ns += gain_of_reaped_child(clock, family, since(&clock->read_at_ns, now_ns));
  gains.reaped_ns -= take_up_to(&clock->earlier_departed_ns, gains.reaped_ns);
  gains.reaped_ns -= take_up_to(&clock->departed_ns, gains.reaped_ns);
  return gains.own_ns + gains.reaped_ns;
}

static int add_thread(pid_t pid, pid_t tid, void *context) {
  struct thread_sums *sums = context;
  char path[64], text[96];
  snprintf(path, sizeof path, "/proc/%d/task/%d/schedstat", pid, tid);
  const char *last = sys_read_file(path, text, sizeof text) > 0 ? strrchr(text, ' ') : NULL;
  if (!last) return 0;
  sums->cpu_ns += strtoull(text, NULL, 10);
  sums->switches += strtoull(last, NULL, 10);
  return 0;
}

struct thread_sums family_thread_sums(const struct family *family) {
  struct thread_sums sums = {0};
  family_each_thread(family, add_thread, &sums);
  return sums;
}
