#include "kernel/cpu_usage.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "kernel/host.h"
#include "kernel/syscalls.h"
#include "support/text.h"

enum { NS_PER_SECOND = 1000000000, LONGEST_TICK_NS = 10000000, TASK_IS_EXITING = 4 };
enum { STAT_FLAGS = 6, STAT_THREADS = 17 }; /* counted from the state, which follows the name */

/* Gives -1 for a field that is not there. A name, which may hold anything, is passed over. */
static void read_fields(pid_t thread, const char *file, unsigned first, unsigned count,
                        int64_t *fields) {
  char path[64], text[512];
  snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread, thread, file);
  if (sys_read_file(path, text, sizeof text) < 0) *text = '\0';
  const char *name_end = strrchr(text, ')');
  struct slice rest = slice_trim(slice_of(name_end ? name_end + 1 : text));
  while (first--) slice_take(&rest, ' ');
  for (uint64_t value; count--;)
    *fields++ = slice_to_integer(slice_take(&rest, ' '), 10, &value) ? (int64_t)value : -1;
}

bool usage_of_thread(pid_t thread, struct cpu_usage *usage) {
  int64_t fields[3] = {-1, -1, -1}; /* the time on a CPU, the time in its queue, and the turns */
  struct timespec now;
  if (thread != host_thread_id()) {
    read_fields(thread, "schedstat", 0, 3, fields);
  } else if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) == 0) {
    fields[0] = (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
    fields[2] = host_own_switches();
  }
  *usage = (struct cpu_usage){.cpu_ns = fields[0], .switches = fields[2]};
  return fields[0] > 0 && fields[2] >= 0;
}

int64_t usage_longest_lag_ns(void) {
  char tickless[32];
  bool any = sys_read_file("/sys/devices/system/cpu/nohz_full", tickless, sizeof tickless) > 0 &&
             text_is_digit(*tickless);
  return any ? NS_PER_SECOND : LONGEST_TICK_NS;
}

bool usage_thread_is_ending(pid_t thread) {
  int64_t flags;
  read_fields(thread, "stat", STAT_FLAGS, 1, &flags);
  return flags < 0 || flags & TASK_IS_EXITING;
}

static int64_t ns_of(struct timeval time) {
  return (int64_t)time.tv_sec * NS_PER_SECOND + (int64_t)time.tv_usec * 1000;
}

bool usage_add_children(struct cpu_usage *usage) {
  struct rusage children, own;
  if (getrusage(RUSAGE_CHILDREN, &children) < 0 || getrusage(RUSAGE_SELF, &own) < 0) return false;
  usage->cpu_ns += ns_of(children.ru_utime) + ns_of(children.ru_stime);
  usage->switches += children.ru_nvcsw + children.ru_nivcsw;
  usage->system_ns += ns_of(children.ru_stime) + ns_of(own.ru_stime);
  usage->faults += children.ru_minflt + children.ru_majflt;
  return true;
}

/* It reaps nothing. Not libc's waitid(), which is a cancellation point. */
static int look_for_child(idtype_t kind, pid_t pid) {
  siginfo_t info;
  int options = WEXITED | WNOHANG | WNOWAIT | __WALL;
  return syscall(SYS_waitid, kind, pid, &info, options, NULL) < 0 ? -errno : 0;
}

static bool may_adopt_orphans(void) {
  int is_reaper = 1;
  prctl(PR_GET_CHILD_SUBREAPER, &is_reaper);
  return is_reaper || getpid() == 1;
}

bool usage_list_children(struct child_list *list) {
  list->count = 0;
  if (look_for_child(P_ALL, 0) == -ECHILD) return true;
  char text[128]; /* has room for more ids than the list */
  if (may_adopt_orphans() || !usage_is_sole_thread() ||
      sys_read_file("/proc/thread-self/children", text, sizeof text) <= 0)
    return false;
  for (struct slice rest = slice_trim(slice_of(text)); rest.length;) {
    uint64_t pid;
    if (list->count == COUNT_OF(list->pids) || !slice_to_integer(slice_take(&rest, ' '), 10, &pid))
      return false;
    list->pids[list->count++] = (pid_t)pid;
  }
  return true;
}

bool usage_has_waited_for(const struct child_list *list) {
  for (unsigned i = 0; i < list->count; i++)
    if (look_for_child(P_PID, list->pids[i]) < 0) return true;
  return false;
}

bool usage_is_sole_thread(void) {
  int64_t threads;
  read_fields(host_thread_id(), "stat", STAT_THREADS, 1, &threads);
  return threads == 1;
}
