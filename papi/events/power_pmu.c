#include "events/power_pmu.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <tare/events.h>
#include <unistd.h>

#include "files.h"

int power_encode(const char *name, struct power_event *event) {
  struct tare_query query = {.size = sizeof query, .flags = TARE_QUERY_NO_PROBES};
  struct tare_catalog *catalog;
  int error = tare_catalog_describe(&catalog, name, &query);
  if (error < 0) return error;
  const struct tare_operand *operand = tare_catalog_operand(catalog, 0, 0);
  error = tare_catalog_entry(catalog, 0)->error;
  if (!error && !operand) error = -ENOENT;
  if (!error)
    *event = (struct power_event){(uint32_t)operand->type, operand->config, operand->scale};
  tare_catalog_close(catalog);
  return error;
}

int power_cpus(int *cpus, int capacity) {
  char list[1024];
  file_text(list, sizeof list, "/sys/bus/event_source/devices/power/cpumask");
  int count = 0;
  for (char *at = list; isdigit((unsigned char)*at); at += *at == ',') {
    long first = strtol(at, &at, 10), last = *at == '-' ? strtol(at + 1, &at, 10) : first;
    for (long cpu = first; cpu <= last && count < capacity; cpu++) cpus[count++] = (int)cpu;
  }
  return count;
}

/* A program that has closed a standard stream must not find a counter in its place. */
static int above_streams(int fd) {
  if (fd > STDERR_FILENO) return fd;
  int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), error = errno;
  close(fd);
  return moved < 0 ? -error : moved;
}

int power_open(const struct power_event *event, int cpu, struct power_counter *counter) {
  struct perf_event_attr attr = {.type = event->type, .size = sizeof attr, .config = event->config};
  int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
  fd = fd < 0 ? -errno : above_streams(fd);
  if (fd < 0) return fd;
  int error = ioctl(fd, PERF_EVENT_IOC_ID, &counter->id) < 0 ? -errno : 0;
  if (error) close(fd);
  counter->fd = error ? -1 : fd;
  return error;
}

static bool is_still_open(const struct power_counter *counter) {
  uint64_t id = 0;
  return ioctl(counter->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == counter->id;
}

bool power_read(const struct power_counter *counter, uint64_t *count) {
  return is_still_open(counter) && read(counter->fd, count, sizeof *count) == sizeof *count;
}

void power_close(const struct power_counter *counter) {
  if (is_still_open(counter)) close(counter->fd);
}
