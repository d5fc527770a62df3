#include "kernel/targets.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel/host.h"
#include "kernel/syscalls.h"
#include "support/error.h"
#include "support/text.h"

enum { MAX_CPUS = 8192 }; /* the most that Linux can be built for */

bool targets_contain(const struct targets *targets, struct target target) {
  for (size_t i = 0; i < targets->count; i++)
    if (targets->items[i].pid == target.pid && targets->items[i].cpu == target.cpu) return true;
  return false;
}

int targets_add(struct targets *targets, struct target target) {
  if (targets_contain(targets, target)) return 0;
  if (targets->count == targets->capacity) {
    size_t capacity = targets->capacity * 2 + 1;
    struct target *items = realloc(targets->items, capacity * sizeof *items);
    if (!items) return fail_no_memory();
    targets->items = items;
    targets->capacity = capacity;
  }
  targets->items[targets->count++] = target;
  return 0;
}

/* Returns the number, or -1, and moves past it and any space. */
static int take_cpu_number(const char **text) {
  char *end;
  while (text_is_space(**text)) ++*text;
  if (**text < '0' || **text > '9') return -1;
  long number = strtol(*text, &end, 10);
  for (*text = end; text_is_space(**text);) ++*text;
  return number < MAX_CPUS ? (int)number : -1;
}

static int add_cpu_list(struct targets *targets, const char *list) {
  bool listed[MAX_CPUS] = {false};
  const char *text = list;
  do {
    int first = take_cpu_number(&text), last = first;
    if (*text == '-') {
      text++;
      last = take_cpu_number(&text);
    }
    if (first < 0 || last < first || (*text && *text != ','))
      return fail(-EINVAL, "\"%.80s\" is not a list of CPUs below %d. Write it like 0,4-7.", list,
                  MAX_CPUS);
    memset(listed + first, true, (size_t)last - (size_t)first + 1);
    if (*text) text++;
    while (text_is_space(*text)) text++;
  } while (*text);
  int error = 0;
  for (int cpu = 0; cpu < MAX_CPUS && !error; cpu++)
    if (listed[cpu]) error = targets_add(targets, (struct target){-1, cpu});
  return error;
}

int targets_add_cpus(struct targets *targets, const char *list) {
  if (list) return add_cpu_list(targets, list);
  static const char path[] = "/sys/devices/system/cpu/online";
  char online[4096];
  ssize_t length = sys_read_file(path, online, sizeof online);
  if (length < 0) return fail((int)length, "cannot read %s: %s.", path, strerror((int)-length));
  return add_cpu_list(targets, online);
}

struct thread_search {
  struct targets *targets;
  pid_t caller;
};

static int add_thread(const char *name, void *context) {
  struct thread_search *search = context;
  pid_t thread = (pid_t)strtol(name, NULL, 10);
  return thread == search->caller ? 0 : targets_add(search->targets, (struct target){thread, -1});
}

int targets_add_threads(struct targets *targets, pid_t process) {
  char path[64] = "/proc/self/task";
  struct thread_search search = {targets, -1};
  if (process == 0 || process == getpid()) {
    search.caller = host_thread_id();
    int error = targets_add(targets, (struct target){0, -1});
    if (error) return error;
  } else {
    snprintf(path, sizeof path, "/proc/%d/task", process);
  }
  int error = sys_list_directory(path, add_thread, &search);
  if (error == -ENOENT && search.caller < 0)
    return fail(-ESRCH, "there is no process %d. It may have ended.", process);
  if (error == -EMFILE)
    return fail(error,
                "cannot list the threads in %s: no file descriptors are left. Raise the limit with "
                "`ulimit -n`, or close other sets.",
                path);
  return error ? fail(error, "cannot list the threads in %s: %s.", path, strerror(-error)) : 0;
}

void targets_free(struct targets *targets) {
  free(targets->items);
  *targets = (struct targets){0};
}

int target_open(struct target target, struct perf_event_attr *attr, int leader) {
  int fd = sys_perf_open(attr, target.pid, target.cpu, leader);
  /* Such a PMU would count the host for an event that wants only guests. */
  if (fd != -EOPNOTSUPP || attr->exclude_guest || attr->exclude_host || attr->precise_ip) return fd;
  attr->exclude_guest = 1;
  return sys_perf_open(attr, target.pid, target.cpu, leader);
}
