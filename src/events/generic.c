#include "events/generic.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { SW_CGROUP_SWITCHES = 11 }; /* older headers lack it */

static const struct {
  const char *name, *alias;
  uint32_t type, config;
} plain_events[] = {
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"minor-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"alignment-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cgroup-switches", "", PERF_TYPE_SOFTWARE, SW_CGROUP_SWITCHES},
};

/* In the order of the kernel's numbers. Each operation has its accesses, then its misses. */
static const char *const caches[] = {"l1-dcache-", "l1-icache-", "llc-", "dtlb-",
                                     "itlb-",      "branch-",    "node-"};
static const char *const cache_outcomes[] = {"loads",        "load-misses", "stores",
                                             "store-misses", "prefetches",  "prefetch-misses"};

static bool encode_plain(const char *name, struct perf_event_attr *attr) {
  for (size_t i = 0; i < COUNT_OF(plain_events) && *name; i++) {
    if (strcmp(name, plain_events[i].name) != 0 && strcmp(name, plain_events[i].alias) != 0)
      continue;
    attr->type = plain_events[i].type;
    attr->config = plain_events[i].config;
    return true;
  }
  return false;
}

static bool encode_cache(const char *name, struct perf_event_attr *attr) {
  for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
    size_t length = strlen(caches[cache]);
    if (strncmp(name, caches[cache], length) != 0) continue;
    for (size_t outcome = 0; outcome < COUNT_OF(cache_outcomes); outcome++) {
      if (strcmp(name + length, cache_outcomes[outcome]) != 0) continue;
      attr->type = PERF_TYPE_HW_CACHE;
      attr->config = cache | outcome / 2 << 8 | outcome % 2 << 16;
      return true;
    }
  }
  return false;
}

static bool encode_raw(const char *name, struct perf_event_attr *attr) {
  if (*name++ != 'r') return false;
  if (strncmp(name, "0x", 2) == 0) name += 2;
  size_t digits = strspn(name, "0123456789abcdef");
  if (digits == 0 || digits > 16 || name[digits]) return false;
  attr->type = PERF_TYPE_RAW;
  attr->config = strtoull(name, NULL, 16);
  return true;
}

bool generic_encode(const char *name, struct encoding *encoding) {
  struct perf_event_attr *attr = &encoding->attr;
  if (!encode_plain(name, attr) && !encode_cache(name, attr) && !encode_raw(name, attr))
    return false;
  encoding->pmu = attr->type == PERF_TYPE_SOFTWARE ? &pmu_software : &pmu_core;
  return true;
}

bool generic_is_clock(const struct perf_event_attr *attr) {
  return attr->type == PERF_TYPE_SOFTWARE &&
         (attr->config == PERF_COUNT_SW_TASK_CLOCK || attr->config == PERF_COUNT_SW_CPU_CLOCK);
}

bool generic_is_switch(const struct perf_event_attr *attr) {
  return attr->type == PERF_TYPE_SOFTWARE &&
         (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
          attr->config == PERF_COUNT_SW_CPU_MIGRATIONS || attr->config == SW_CGROUP_SWITCHES);
}
