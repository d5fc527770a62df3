#include "kernel/diagnosis.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "kernel/arch.h"
#include "kernel/descriptor_share.h"
#include "kernel/host.h"
#include "kernel/seccomp.h"
#include "kernel/syscalls.h"

#define SAY(...) ((void)snprintf(text, DIAGNOSIS_SIZE, __VA_ARGS__))

/* Whether an event that every kernel has, and that needs the least permission, fails alike. */
static bool everything_fails_with(int error) {
  struct perf_event_attr attr = {.size = sizeof attr,
                                 .type = PERF_TYPE_SOFTWARE,
                                 .config = PERF_COUNT_SW_DUMMY,
                                 .disabled = 1,
                                 .exclude_kernel = 1,
                                 .exclude_hv = 1};
  int fd = sys_perf_open(&attr, 0, -1, -1);
  if (fd >= 0) sys_perf_close(fd);
  return fd == error;
}

static void diagnose_denial(const struct perf_event_attr *attr, struct target target, char *text) {
  long level = host_setting("perf_event_paranoid", 2);
  int needed = target.pid < 0 ? 0 : attr->exclude_kernel ? 2 : 1;
  static const char *const purposes[] = {"counting a whole CPU", "counting in kernel mode",
                                         "counting"};
  if (level > needed)
    SAY("permission denied: kernel.perf_event_paranoid is %ld, and %s needs %d or less. Run `sudo "
        "sysctl kernel.perf_event_paranoid=%d`, or give the program CAP_PERFMON",
        level, purposes[needed], needed, needed);
  else if (target.pid > 0)
    SAY("permission denied: this user may not trace process %d. Run as its owner, or with "
        "CAP_PERFMON",
        target.pid);
  else
    SAY("permission denied, though kernel.perf_event_paranoid is %ld. Check the policy of "
        "SELinux, AppArmor or the container, or give the program CAP_PERFMON",
        level);
}

static void diagnose_descriptors(char *text) {
  struct rlimit limit = {0};
  getrlimit(RLIMIT_NOFILE, &limit);
  SAY("no file descriptors are left for counting: tare holds %d, and the program keeps a share. "
      "Each event needs one for each thread or CPU. Raise the limit of %llu with `ulimit -n`, or "
      "close other sets",
      share_held(), (unsigned long long)limit.rlim_cur);
}

static bool filtered_by_seccomp(int error) {
  if (!seccomp_has_filter()) return false;
  /* Levels above 2 deny everything too, where the distribution patched that in. */
  if (error == -EACCES && host_setting("perf_event_paranoid", 2) > 2) return false;
  return everything_fails_with(error);
}

static bool has_filter(const struct perf_event_attr *attr) {
  return attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_host ||
         attr->exclude_guest;
}

/* Leave to count the kernel's mode is no remedy where the hardware is missing. */
static bool denies_everything(int error, const struct perf_event_attr *attr) {
  return (error == -EACCES || error == -EPERM) &&
         (attr->exclude_kernel || host_setting("perf_event_paranoid", 2) > 2);
}

void diagnose_open(int error, const struct perf_event_attr *attr, bool on_core,
                   struct target target, char text[DIAGNOSIS_SIZE]) {
  enum seccomp_verdict verdict =
      error == -EPERM ? seccomp_verdict(target.pid, target.cpu, -1) : SECCOMP_HARMLESS;
  if (error == -EMFILE || error == -ENFILE) {
    diagnose_descriptors(text);
  } else if (verdict == SECCOMP_FATAL) {
    SAY("a seccomp filter blocks perf_event_open, and would kill the program for it. Allow that "
        "call; for a service, add SystemCallFilter=perf_event_open to its unit");
  } else if (verdict == SECCOMP_UNTRIED) {
    SAY("a seccomp filter might kill the program for perf_event_open, and no child process could "
        "be started to find out. Allow clone and wait4, or raise the limit on processes");
  } else if (filtered_by_seccomp(error)) {
    SAY("a seccomp filter blocks perf_event_open (%s), as containers do by default. Allow that "
        "call in the seccomp profile, or start the container with `--cap-add PERFMON`",
        strerror(-error));
  } else if (error == -ESRCH) {
    SAY("there is no process or thread %d. It may have ended", target.pid);
  } else if (error == -ENOSYS) {
    SAY("this kernel has no perf events. Use one built with CONFIG_PERF_EVENTS");
  } else if (on_core && error != -ENOMEM && !denies_everything(error, attr) &&
             !host_may_have_core_pmu()) {
    SAY("this %smachine has no hardware counters. Software events such as task-clock still work; "
        "see `tare doctor`",
        arch_is_virtual_machine() ? "virtual " : "");
  } else if (error == -EACCES || error == -EPERM) {
    diagnose_denial(attr, target, text);
  } else if (error == -ENODEV && target.cpu >= 0) {
    SAY("CPU %d is offline. Leave it out of the list", target.cpu);
  } else if (pid_is_cgroup(target.pid) && error == -EBADF) {
    SAY("its descriptor is not of a cgroup's directory. Open one under /sys/fs/cgroup");
  } else if (pid_is_cgroup(target.pid) && error == -ENOENT && !on_core) {
    SAY("its cgroup is gone, or lacks the perf_event controller. /proc/cgroups shows which "
        "hierarchy has that; in cgroup v2, enable any controller in cgroup.subtree_control first");
  } else if (attr->type == PERF_TYPE_BREAKPOINT && error == -ENOSPC) {
    SAY("the CPU has no debug register left for it. Set fewer breakpoints");
  } else if (attr->type == PERF_TYPE_BREAKPOINT && error == -EINVAL) {
    SAY("this CPU has no such breakpoint. The length must be 1, 2, 4 or 8 and divide the address, "
        "x stands alone, and x86 has rw but not r");
  } else if (error == -EBUSY) {
    SAY("another program holds the counters for itself. Stop it and try again");
  } else if (error == -EINVAL && attr->inherit_thread && attr->type == PERF_TYPE_SOFTWARE) {
    SAY("before Linux 5.13, threads cannot be followed without child processes. Set "
        "TARE_WITH_CHILDREN");
  } else if (error == -EINVAL && !on_core && attr->type >= PERF_TYPE_MAX && has_filter(attr)) {
    SAY("its PMU cannot tell one mode from another. Leave out modifiers such as :u");
  } else if (error == -EOPNOTSUPP && attr->precise_ip) {
    SAY("it counts only with PEBS, which this %smachine lacks. Count a retired-load event instead",
        arch_is_virtual_machine() ? "virtual " : "");
  } else if (error == -ENOENT || error == -EOPNOTSUPP || error == -EINVAL || error == -ENODEV) {
    SAY("this %s does not support it (%s). `tare list` shows what can be counted here",
        on_core ? "CPU" : "kernel", strerror(-error));
  } else {
    SAY("perf_event_open failed: %s. See `tare doctor`", strerror(-error));
  }
}

void diagnose_map(int error, char text[DIAGNOSIS_SIZE]) {
  if (error != -EPERM) {
    SAY("the event's page could not be mapped: %s", strerror(-error));
    return;
  }
  struct rlimit limit = {0};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  SAY("no locked memory is left. Raise kernel.perf_event_mlock_kb (%ld KiB a CPU) or "
      "RLIMIT_MEMLOCK (%llu KiB; `ulimit -l`)",
      host_setting("perf_event_mlock_kb", 0), (unsigned long long)limit.rlim_cur / 1024);
}
