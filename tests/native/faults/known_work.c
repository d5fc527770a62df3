#include "known_work.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "injector.h"

enum { ROUNDS = 100000, BUSY_NS = 1000000 };

void note(char *place, const char *text) {
  if (!*place) snprintf(place, sizeof((struct outcome *)0)->wrong, "%s", text);
}

static int64_t cpu_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

__attribute__((no_sanitize("address", "thread"))) void touch_pages(void) {
  size_t page_size = (size_t)getpagesize();
  char *memory =
      mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) abort();
  for (size_t i = 0; i < PAGES; i++) ((volatile char *)memory)[i * page_size] = 1;
  munmap(memory, PAGES * page_size);
}

struct range work(const char *events) {
  bool was_armed = injector_arm(false);
  struct range range = {PAGES, 2 * PAGES - 1};
  if (strstr(events, "instructions") == events) {
    for (int i = 0; i < ROUNDS; i++) __asm__ volatile("");
    range = (struct range){ROUNDS, 8 * (int64_t)ROUNDS};
  } else if (strstr(events, "task-clock") == events) {
    for (int64_t end = cpu_ns() + BUSY_NS; cpu_ns() < end;) continue;
    range = (struct range){BUSY_NS / 2, 1000 * (int64_t)BUSY_NS};
  } else {
    touch_pages();
  }
  injector_arm(was_armed);
  return range;
}

void check_exact(struct outcome *outcome, int64_t value, struct range range) {
  if (value >= range.least && value <= range.most) return;
  char text[100];
  snprintf(text, sizeof text, "an exact value is %lld, not %lld to %lld", (long long)value,
           (long long)range.least, (long long)range.most);
  note(outcome->wrong, text);
}
