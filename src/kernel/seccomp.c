/* A filter cannot be read, so a child, which inherits it, makes the call first. */
#include "kernel/seccomp.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "kernel/raw_files.h"
#include "support/hints.h"

#ifdef __GLIBC__
/* Under the name that no sanitizer or profiler wraps. They would take the child for a fork. */
int start_child(int (*body)(void *), void *stack, int flags, void *argument,
                ...) __asm__("__clone");
#else
#define start_child clone
#endif

bool seccomp_has_filter(void) {
  int mode = prctl(PR_GET_SECCOMP);
  return mode > 0 || (mode < 0 && errno != EINVAL); /* only a filter gives another error */
}

struct suspect_call {
  pid_t pid;
  int cpu, group_fd;
  bool shares_memory;
  bool reads_usage; /* instead of opening an event */
};

/* The child leaves no core file. A limit of 1 also stops one that would go to a pipe. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static int try_call(void *argument) {
  static const uint64_t one_byte[2] = {1, 1};
  const struct suspect_call *call = argument;
  if (call->shares_memory)
    syscall(SYS_prlimit64, 0, RLIMIT_CORE, one_byte, NULL);
  else
    syscall(SYS_prctl, PR_SET_DUMPABLE, 0L, 0L, 0L, 0L);
  if (call->reads_usage) {
    syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, NULL);
    syscall(SYS_getrusage, RUSAGE_THREAD, NULL);
    return 0;
  }
  /* With no attr it opens nothing. A filter cannot look into one. */
  syscall(SYS_perf_event_open, NULL, call->pid, call->cpu, call->group_fd, PERF_FLAG_FD_CLOEXEC);
  return 0;
}

/* Sharing spares the program a copy of its page tables, and then a fault on each page. But before
 * Linux 5.16 SIGSYS ends every process that shares the memory, which no test could survive. */
static bool may_share_memory(void) {
  struct utsname system;
  if (uname(&system) < 0) return false;
  char *rest;
  long major = strtol(system.release, &rest, 10);
  return major > 5 || (major == 5 && *rest == '.' && strtol(rest + 1, NULL, 10) >= 16);
}

/* The child runs none of the program's handlers. It sends no SIGCHLD, so wait() never sees it. */
static enum seccomp_verdict try_in_child(struct suspect_call *call) {
  alignas(16) char stack[4096];
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int flags = CLONE_VFORK | (call->shares_memory ? CLONE_VM : 0), status = 0;
  long child = start_child(try_call, stack + sizeof stack, flags, call), ended = -1;
  while (child > 0 && (ended = syscall(SYS_wait4, child, &status, __WCLONE, NULL)) < 0 &&
         errno == EINTR)
    continue;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (ended < 0) return SECCOMP_UNTRIED;
  if (WIFEXITED(status)) return SECCOMP_HARMLESS;
  return WTERMSIG(status) == SIGSYS ? SECCOMP_FATAL : SECCOMP_UNTRIED;
}

__attribute__((noinline)) long seccomp_count_filters(pid_t process) {
  static const char key[] = "\nSeccomp_filters:";
  char text[4096], path[32] = "/proc/thread-self/status";
  if (process) snprintf(path, sizeof path, "/proc/%d/status", process);
  if (raw_read_file(path, text, sizeof text) < 0) return -1;
  const char *line = strstr(text, key);
  return line ? strtol(line + strlen(key), NULL, 10) : -1;
}

/* Each thread has its own filters. They are only ever added, so a verdict holds until there are
 * more. Where the child copies the memory, one child serves all threads with as many filters. */
NEVER_INLINE enum seccomp_verdict judge_filters(struct suspect_call call) {
  static _Thread_local bool is_fatal;
  static _Thread_local long harmless_here;
  static long harmless_anywhere;
  if (is_fatal) return SECCOMP_FATAL;
  long filters = seccomp_count_filters(0);
  if (filters == harmless_here || filters == __atomic_load_n(&harmless_anywhere, __ATOMIC_RELAXED))
    return SECCOMP_HARMLESS;
  call.shares_memory = may_share_memory();
  enum seccomp_verdict verdict = try_in_child(&call);
  is_fatal = verdict == SECCOMP_FATAL;
  if (verdict != SECCOMP_HARMLESS) return verdict;
  harmless_here = filters;
  if (!call.shares_memory) __atomic_store_n(&harmless_anywhere, filters, __ATOMIC_RELAXED);
  return verdict;
}

enum seccomp_verdict seccomp_verdict(pid_t pid, int cpu, int group_fd) {
  if (!seccomp_has_filter()) return SECCOMP_HARMLESS;
  return judge_filters((struct suspect_call){.pid = pid, .cpu = cpu, .group_fd = group_fd});
}

enum seccomp_verdict seccomp_usage_verdict(void) {
  return try_in_child(
      &(struct suspect_call){.shares_memory = may_share_memory(), .reads_usage = true});
}
