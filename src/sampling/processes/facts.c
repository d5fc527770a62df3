#include "sampling/processes/facts.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel/syscalls.h"

bool process_read_facts(pid_t pid, struct process_facts *facts) {
  enum { PARENT = 4, REAPED_USER = 16, REAPED_SYSTEM = 17, BIRTH = 22, IGNORED_SIGNALS = 33 };
  char path[32], text[1024];
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  const char *at = sys_read_file(path, text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
  uint64_t fields[IGNORED_SIGNALS + 1] = {0};
  for (int field = 3; at && field <= IGNORED_SIGNALS; field++)
    if ((at = strchr(at + 1, ' '))) fields[field] = strtoull(at, NULL, 10);
  uint64_t tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
  *facts = (struct process_facts){(pid_t)fields[PARENT],
                                  (fields[REAPED_USER] + fields[REAPED_SYSTEM]) * tick_ns,
                                  fields[BIRTH] + 1, fields[IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1};
  return at != NULL;
}

bool proc_has_our_ids(void) {
  char text[16] = "";
  return readlink("/proc/self", text, sizeof text - 1) > 0 && strtol(text, NULL, 10) == getpid();
}
