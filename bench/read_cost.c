/* Times tare_read(), on its fast path and on its fallback, beside a bare read() of the same group.
 * The three take turns in short batches, and each ratio is the median over the turns, so that a
 * change in the machine's load falls on both of its sides. */
#include <errno.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "bench.h"

enum { EVENTS = 2, TURNS = 301, SLOW_CALLS = 100, FAST_CALLS = 2000 };

/* The fallback makes a second call, to check that the descriptor is still its own. */
static const double least_speedup = 20, most_fallback_ratio = 1.8;

struct group {
  const char *names;
  uint32_t type;
  uint64_t configs[EVENTS];
};

static const struct group groups[] = {
    {"task-clock,context-switches",
     PERF_TYPE_SOFTWARE,
     {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CONTEXT_SWITCHES}},
    {"cycles,instructions",
     PERF_TYPE_HARDWARE,
     {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS}},
};

struct bare_group {
  int descriptors[EVENTS];
  /* perf shows switches only to those who may count the kernel. Others need a second call. */
  bool needs_rusage;
};

struct group_reading {
  uint64_t count, enabled, running, values[EVENTS];
};

static struct bare_group open_bare_group(const struct group *group) {
  struct bare_group bare = {0};
  for (int i = 0; i < EVENTS; i++) {
    bool switches =
        group->type == PERF_TYPE_SOFTWARE && group->configs[i] == PERF_COUNT_SW_CONTEXT_SWITCHES;
    struct perf_event_attr attr = {.type = group->type,
                                   .config = group->configs[i],
                                   .disabled = i == 0,
                                   .exclude_kernel = !switches,
                                   .read_format = PERF_FORMAT_GROUP |
                                                  PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING};
    int leader = i == 0 ? -1 : bare.descriptors[0];
    bare.descriptors[i] = open_bare(attr, leader);
    if (bare.descriptors[i] < 0 && errno == EACCES && switches) {
      attr.exclude_kernel = bare.needs_rusage = true;
      bare.descriptors[i] = open_bare(attr, leader);
    }
    if (bare.descriptors[i] < 0) {
      perror("cannot open the bare group");
      exit(2);
    }
  }
  return bare;
}

/* Each contender counts only during its own turn, so none has to share the hardware. */
static double time_bare(const struct bare_group *bare) {
  int leader = bare->descriptors[0];
  struct rusage usage;
  struct group_reading reading;
  ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
  must_read(leader, &reading, sizeof reading);
  double before = now_ns();
  for (int i = 0; i < SLOW_CALLS; i++) {
    must_read(leader, &reading, sizeof reading);
    if (bare->needs_rusage) getrusage(RUSAGE_THREAD, &usage);
  }
  double spent = now_ns() - before;
  ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);
  if (reading.running == 0) {
    fputs("the bare group never ran\n", stderr);
    exit(2);
  }
  return spent / SLOW_CALLS;
}

static double time_set(struct tare_set *set, int calls) {
  int64_t values[EVENTS];
  must(tare_start(set));
  must(tare_read(set, values));
  double before = now_ns();
  for (int i = 0; i < calls; i++) must(tare_read(set, values));
  double spent = now_ns() - before;
  must(tare_stop(set, NULL));
  return spent / calls;
}

/* Returns whether the limits were kept. */
static bool run(const struct group *group) {
  struct tare_set *fast, *fallback;
  printf("%s\n", group->names);
  if (open_set(&fallback, group->names, TARE_SYSCALL_READS | TARE_NO_PARKING) < 0) {
    printf("  skipped: %s\n", tare_last_error());
    return true;
  }
  if (open_set(&fast, group->names, TARE_REQUIRE_FAST | TARE_NO_PARKING) < 0) {
    printf("  fast path skipped: %s\n", tare_last_error());
  }
  struct bare_group bare = open_bare_group(group);

  double bare_ns[TURNS], fast_ns[TURNS], fallback_ns[TURNS], speedups[TURNS], ratios[TURNS];
  for (int turn = 0; turn < TURNS; turn++) {
    bare_ns[turn] = time_bare(&bare);
    fallback_ns[turn] = time_set(fallback, SLOW_CALLS);
    ratios[turn] = fallback_ns[turn] / bare_ns[turn];
    if (!fast) continue;
    fast_ns[turn] = time_set(fast, FAST_CALLS);
    speedups[turn] = bare_ns[turn] / fast_ns[turn];
  }

  double ratio = median(ratios, TURNS);
  bool kept = ratio <= most_fallback_ratio;
  printf("  bare read()          %8.1f ns%s\n", median(bare_ns, TURNS),
         bare.needs_rusage ? "  with getrusage(), as this user cannot count switches by perf" : "");
  printf("  tare_read, fallback  %8.1f ns  %6.3f times the cost (at most %.1f)%s\n",
         median(fallback_ns, TURNS), ratio, most_fallback_ratio, kept ? "" : "  MISSED");
  if (fast) {
    double speedup = median(speedups, TURNS);
    printf("  tare_read, fast      %8.1f ns  %6.1f times faster (at least %.0f)%s\n",
           median(fast_ns, TURNS), speedup, least_speedup,
           speedup >= least_speedup ? "" : "  MISSED");
    kept = kept && speedup >= least_speedup;
  }

  for (int i = 0; i < EVENTS; i++) close(bare.descriptors[i]);
  tare_close(fast);
  tare_close(fallback);
  return kept;
}

int main(void) {
  bool kept = true;
  for (size_t i = 0; i < sizeof groups / sizeof *groups; i++) kept = run(&groups[i]) && kept;
  return kept ? 0 : 1;
}
