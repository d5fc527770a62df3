/* What the benchmarks share. They exit with 1 if a limit is missed, and with 2 if a call fails. */
#ifndef TARE_BENCH_H
#define TARE_BENCH_H

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <tare/tare.h>
#include <time.h>
#include <unistd.h>

static inline void must(int result) {
  if (__builtin_expect(result >= 0, 1)) return;
  fprintf(stderr, "%s\n", tare_last_error());
  exit(2);
}

static inline void must_read(int descriptor, void *buffer, size_t size) {
  if (__builtin_expect(read(descriptor, buffer, size) == (ssize_t)size, 1)) return;
  perror("cannot read a counter");
  exit(2);
}

static inline int open_set(struct tare_set **set, const char *events, uint64_t flags) {
  struct tare_options options = {.size = sizeof options, .flags = flags | TARE_REQUIRE_ALL};
  return tare_open(set, events, &options);
}

static inline double now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline int compare_doubles(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static inline double median(double *values, size_t count) {
  qsort(values, count, sizeof *values, compare_doubles);
  return values[count / 2];
}

/* Opens a counter on this thread without the library. `leader` is -1 for a group's first. */
static inline int open_bare(struct perf_event_attr attr, int leader) {
  attr.size = sizeof attr;
  return (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

#endif
