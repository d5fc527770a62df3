/* Finds out, without dying of it, whether a seccomp filter lets this thread open events. */
#ifndef TARE_KERNEL_SECCOMP_H
#define TARE_KERNEL_SECCOMP_H

#include <stdbool.h>
#include <sys/types.h>

enum seccomp_verdict {
  SECCOMP_HARMLESS, /* there is no filter, or it allows the call, or fails it with an errno */
  SECCOMP_FATAL,    /* it answers with SIGSYS */
  SECCOMP_UNTRIED   /* there is one, and no process could be started to try it */
};

bool seccomp_has_filter(void);

/* For a perf_event_open with these arguments. Without a filter it costs one system call. */
enum seccomp_verdict seccomp_verdict(pid_t pid, int cpu, int group_fd);

/* The same for a thread that has a filter and would read its own CPU time and getrusage(). */
enum seccomp_verdict seccomp_usage_verdict(void);

/* A process's, or for 0 the calling thread's. -1 before Linux 5.9, or without /proc. */
long seccomp_count_filters(pid_t process);

#endif
