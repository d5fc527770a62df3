#include "events/lists/probe.h"

#include <errno.h>
#include <stdlib.h>
#include <tare/events.h>

#include "events/formulas/resolve.h"
#include "events/name/counts.h"
#include "events/tables/generic.h"
#include "kernel/diagnosis.h"
#include "kernel/syscalls.h"

enum { MAX_COUNTERS = 32 };

struct probe {
  const struct pmu *pmu;
  struct perf_event_attr sort;
  struct probe_verdict verdict;
};

int availability_of(int error) {
  if (!error) return TARE_AVAILABLE;
  return error == -EACCES || error == -EPERM ? TARE_DENIED : TARE_UNSUPPORTED;
}

static struct target target_for(const struct pmu *pmu) {
  return pmu->system_wide ? (struct target){-1, (int)strtol(pmu->cpus, NULL, 10)}
                          : (struct target){0, -1};
}

static int open_probe(const struct pmu *pmu, struct perf_event_attr attr, int leader) {
  attr.disabled = leader < 0;
  attr.pinned = 0;
  return target_open(target_for(pmu), &attr, leader);
}

static int try_open(const struct encoding *encoding) {
  struct perf_event_attr attr = encoding_counting_attr(encoding), slots = attr;
  slots.config = TOPDOWN_SLOTS;
  bool led = encoding->is_topdown && attr.config != TOPDOWN_SLOTS;
  int leader = led ? open_probe(encoding->pmu, slots, -1) : -1;
  if (led && leader < 0) return leader;
  int fd = open_probe(encoding->pmu, attr, leader);
  if (fd == -EACCES && attr.type == PERF_TYPE_SOFTWARE &&
      attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES) {
    attr.exclude_kernel = 1; /* a set then counts them with getrusage() */
    fd = open_probe(encoding->pmu, attr, leader);
  }
  if (fd >= 0) sys_perf_close(fd);
  if (led) sys_perf_close(leader);
  return fd < 0 ? fd : 0;
}

static struct probe_verdict judge(struct prober *prober, const struct encoding *encoding,
                                  const struct perf_event_attr *sort) {
  for (size_t i = 0; i < prober->count; i++)
    if (prober->probes[i].pmu == encoding->pmu && attr_counts_alike(&prober->probes[i].sort, sort))
      return prober->probes[i].verdict;
  struct arena *arena = &prober->names->arena;
  struct probe_verdict verdict = {try_open(encoding), ""};
  if (verdict.error) {
    char cause[DIAGNOSIS_SIZE];
    struct perf_event_attr attr = encoding_counting_attr(encoding);
    diagnose_open(verdict.error, &attr, encoding->pmu->kind == PMU_CORE, target_for(encoding->pmu),
                  cause);
    verdict.cause = arena_copy(arena, cause, strlen(cause));
  }
  struct probe *probes = arena_grow(arena, prober->probes, prober->count, sizeof *probes);
  if (probes) {
    prober->probes = probes;
    probes[prober->count++] = (struct probe){encoding->pmu, *sort, verdict};
  }
  return verdict;
}

/* An event that the PMU is sure to have, in the modes of `like`. */
static struct encoding simplest_on(struct names *names, const struct encoding *like) {
  bool on_core = like->pmu->kind == PMU_CORE;
  struct perf_event_attr attr = like->attr;
  attr.type = on_core ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
  attr.config = on_core ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_DUMMY;
  attr.config1 = attr.config2 = 0;
  return on_core ? generic_on(names, names->cores[like->pmu->core_type], &attr)
                 : (struct encoding){.attr = attr, .pmu = &pmu_software};
}

struct probe_verdict probe_encoding(struct prober *prober, const struct encoding *encoding) {
  const struct pmu *pmu = encoding->pmu;
  struct perf_event_attr sort = encoding->attr;
  if (pmu->kind == PMU_WALL_CLOCK) return (struct probe_verdict){0, ""};
  if (prober->each) return judge(prober, encoding, &sort);
  if (pmu->kind == PMU_OTHER && pmu != &pmu_tracepoint) {
    sort.config = sort.config1 = sort.config2 = 0;
    return judge(prober, encoding, &sort);
  }
  /* This also stands for every tracepoint, as closing a real one takes the kernel some 50 ms. */
  struct encoding simplest = simplest_on(prober->names, encoding);
  if (pmu->kind == PMU_SOFTWARE) simplest.attr.exclude_kernel = 1;
  struct probe_verdict verdict = judge(prober, &simplest, &simplest.attr);
  if (verdict.error || pmu == &pmu_tracepoint) return verdict;
  /* The kernel takes any raw code. It may lack a generic event, an extra register, or PEBS. */
  if (pmu->kind == PMU_CORE && !generic_is_hardware(&sort) && !encoding->is_topdown) {
    if (!sort.config1 && !sort.config2 && (sort.config & 0xff) && !encoding->precise_only)
      return verdict;
    sort.config &= 0xffff;
    sort.config1 = sort.config2 = 0;
  }
  return judge(prober, encoding, &sort);
}

struct probe_verdict probe_pmu(struct prober *prober, struct pmu *pmu) {
  struct encoding encoding = {.attr = {.exclude_kernel = 1, .exclude_hv = 1}, .pmu = pmu};
  if (pmu->kind == PMU_OTHER) {
    /* Its first alias is a valid event. Without one, only the permission can be tried. */
    const struct pmu_folder *aliases = pmu_list(prober->names, pmu, "events");
    struct event event = {.unit = ""};
    event.name = (char *)arena_print(&prober->names->arena, "%s/%s/", pmu->name,
                                     aliases->count ? aliases->files[0] : "");
    bool has_event =
        aliases->count && event_resolve(prober->names, &event, "") == 0 && !event.error;
    free(event.cause);
    if (has_event) return judge(prober, event.encodings, &event.encodings->attr);
    encoding.attr.exclude_kernel = 0;
  }
  encoding = simplest_on(prober->names, &encoding);
  if (pmu->system_wide) encoding.pmu = pmu;
  return judge(prober, &encoding, &encoding.attr);
}

int probe_counters(struct names *names, struct pmu *core) {
  /* An event that no fixed counter takes: retired branches, or on Arm retired instructions. */
  bool arm = slice_begins(slice_of(core->name), "armv");
  struct perf_event_attr attr = {
      .type = PERF_TYPE_HARDWARE,
      .config = arm ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
      .exclude_kernel = 1,
      .exclude_hv = 1};
  struct encoding encoding = generic_on(names, core, &attr);
  attr = encoding_counting_attr(&encoding);
  /* All enabled, since the kernel leaves disabled events out when it checks a group. */
  int fds[MAX_COUNTERS], count = 0;
  while (count < MAX_COUNTERS &&
         (fds[count] = target_open(target_for(core), &attr, count ? fds[0] : -1)) >= 0)
    count++;
  for (int i = count; i > 0; i--) sys_perf_close(fds[i - 1]);
  return count;
}
