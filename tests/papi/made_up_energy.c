/* With -Wl,--wrap, this gives libpapi.a a kernel whose energy counters are files in the working
 * directory: sys/ for sysfs, and counts/CONFIG-CPU for the events of a power PMU of type 42. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { POWER_PMU = 42, MOST_DESCRIPTORS = 1024 };

long seconds_skipped;
static uint64_t ids[MOST_DESCRIPTORS], last_id; /* 0 for what is no counter */

int __real_open(const char *path, int flags, mode_t mode);
int __real_close(int fd);
ssize_t __real_read(int fd, void *buffer, size_t size);
int __real_ioctl(int fd, unsigned long request, void *argument);
long __real_syscall(long number, ...);
int __real_clock_gettime(clockid_t clock, struct timespec *time);

static int is_counter(int fd) {
  return fd >= 0 && fd < MOST_DESCRIPTORS && ids[fd];
}

static const char *redirected(const char *path) {
  int is_made_up = strstr(path, "/sys/class/powercap") == path ||
                   strstr(path, "/sys/bus/event_source") == path ||
                   strstr(path, "/sys/devices/system/cpu/") == path;
  return path + is_made_up;
}

int __wrap_open(const char *path, int flags, mode_t mode) {
  return __real_open(redirected(path), flags, mode);
}

int __wrap_close(int fd) {
  if (is_counter(fd)) ids[fd] = 0;
  return __real_close(fd);
}

ssize_t __wrap_read(int fd, void *buffer, size_t size) {
  if (!is_counter(fd)) return __real_read(fd, buffer, size);
  char text[32] = "";
  if (pread(fd, text, sizeof text - 1, 0) < 0) return -1;
  *(uint64_t *)buffer = strtoull(text, NULL, 10);
  return sizeof(uint64_t);
}

int __wrap_ioctl(int fd, unsigned long request, void *argument) {
  if (!is_counter(fd) || request != PERF_EVENT_IOC_ID) return __real_ioctl(fd, request, argument);
  *(uint64_t *)argument = ids[fd];
  return 0;
}

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
  const struct perf_event_attr *attr = (const struct perf_event_attr *)a;
  if (number == SYS_openat) b = (long)redirected((const char *)b);
  if (number != SYS_perf_event_open || attr->type != POWER_PMU)
    return __real_syscall(number, a, b, c, d, e, f);
  char path[64];
  snprintf(path, sizeof path, "counts/%d-%d", (int)attr->config, (int)c);
  int fd = __real_open(path, O_RDONLY, 0);
  if (fd < 0) errno = EACCES;
  if (fd >= 0) ids[fd] = ++last_id;
  return fd;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
  int result = __real_clock_gettime(clock, time);
  if (clock == CLOCK_BOOTTIME) time->tv_sec += seconds_skipped;
  return result;
}
