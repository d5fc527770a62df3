#include "sampling/processes/system_wide.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "kernel/host.h"
#include "kernel/syscalls.h"
#include "support/error.h"

enum { DEEPEST_CGROUP = 64 };

static FILE *open_in(int folder, const char *name) {
  int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
  FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
  if (fd >= 0 && !file) close(fd);
  return file;
}

static int add_member(struct family *family, pid_t pid) {
  struct family_member *known = family->cgroup ? family_find(family, pid) : NULL;
  if (known) known->is_gone = false;
  return family_has(family, pid) || pid == getpid() ? 0 : family_add(family, pid);
}

static int add_member_named(const char *name, void *family) {
  return add_member(family, (pid_t)strtol(name, NULL, 10));
}

/* A cgroup may be removed at any moment, and has no processes then. */
static int add_cgroup_members(struct family *family, int parent, const char *name, int depth) {
  int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC), error = 0;
  DIR *folder = fd < 0 ? NULL : fdopendir(fd);
  if (fd >= 0 && !folder) close(fd);
  if (!folder) return 0;
  FILE *processes = open_in(fd, "cgroup.procs");
  for (char line[16]; processes && !error && fgets(line, sizeof line, processes);)
    error = add_member_named(line, family);
  if (processes) fclose(processes);
  for (const struct dirent *entry; !error && depth < DEEPEST_CGROUP && (entry = readdir(folder));)
    if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
        strcmp(entry->d_name, "..") != 0)
      error = add_cgroup_members(family, fd, entry->d_name, depth + 1);
  closedir(folder);
  return error;
}

static int find_all_members(struct family *family) {
  if (!family->cgroup) {
    int error = sys_list_directory("/proc", add_member_named, family);
    return error ? fail(error, "cannot list the machine's processes: %s.", strerror(-error)) : 0;
  }
  for (size_t i = 0; i < family->count; i++) family->members[i].is_gone = true;
  return add_cgroup_members(family, AT_FDCWD, family->cgroup, 0);
}

/* Returns 0 or a negative errno. */
static int read_cgroup_ns(const char *cgroup, uint64_t *ns) {
  static const char label[] = "usage_usec ";
  char path[PATH_MAX], text[64];
  if (snprintf(path, sizeof path, "%s/cpu.stat", cgroup) >= (int)sizeof path) return -ENAMETOOLONG;
  ssize_t length = sys_read_file(path, text, sizeof text);
  if (length < 0) return (int)length;
  if (strncmp(text, label, strlen(label)) != 0) return -ENOENT;
  *ns = 1000 * strtoull(text + strlen(label), NULL, 10);
  return 0;
}

/* The kernel times idleness exactly, but only samples the busy times at its ticks. */
static struct system_wide_time machine_time(void) {
  enum { IDLE = 3, WAITING = 4, STOLEN = 7 };
  char text[256];
  if (sys_read_file("/proc/stat", text, sizeof text) <= 0) return (struct system_wide_time){0};
  uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
  uint64_t tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
  /* The offset keeps it above 0 where the clocks began apart. */
  uint64_t ns = (UINT64_C(1) << 62) + cpus * host_clock_ns(CLOCK_MONOTONIC) -
                host_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  char *next = text + strlen("cpu");
  for (int field = 0; field <= STOLEN; field++) {
    uint64_t ticks = strtoull(next, &next, 10);
    if (field == IDLE || field == WAITING || field == STOLEN) ns -= ticks * tick_ns;
  }
  return (struct system_wide_time){ns, cpus};
}

struct system_wide_time system_wide_cpu_time(const struct family *family) {
  struct system_wide_time time = {0};
  if (!family->cgroup) return machine_time();
  read_cgroup_ns(family->cgroup, &time.ns);
  return time;
}

int system_wide_choose(struct family *family, const char *cgroup) {
  uint64_t ns;
  int error = cgroup ? read_cgroup_ns(cgroup, &ns) : 0;
  if (error)
    return fail(error, "cannot read the CPU time of the cgroup %s: %s. It must be of version 2.",
                cgroup, strerror(-error));
  if (cgroup && !(family->cgroup = strdup(cgroup))) return fail_no_memory();
  family->find_members = find_all_members;
  error = family_add(family, 0);
  return error ? error : find_all_members(family);
}
