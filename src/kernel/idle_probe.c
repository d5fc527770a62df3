#include "kernel/idle_probe.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel/pmu_folders.h"
#include "kernel/syscalls.h"

int idle_probe_open(void) {
  enum { FILE_BYTES = 16 };
  char type[16], path[32];
  ssize_t length = sys_read_file(HOST_PMU_DIRECTORY "/uprobe/type", type, sizeof type);
  if (length < 0) return (int)length;
  int file = memfd_create("tare-idle-probe", MFD_CLOEXEC);
  if (file < 0) return -errno;
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  struct perf_event_attr attr = {.size = sizeof attr,
                                 .type = (uint32_t)strtoul(type, NULL, 10),
                                 .config1 = (uintptr_t)path,
                                 .disabled = 1};
  int result = ftruncate(file, FILE_BYTES) < 0 ? -errno : sys_perf_open(&attr, 0, -1, -1);
  close(file);
  return result;
}
