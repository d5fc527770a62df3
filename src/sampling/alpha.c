/* Measures alpha, the time that one sample takes from the program. A fixed loop is run at several
 * periods, and alpha is the slope of its time against the number of samples. */
#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tare/recording.h>
#include <time.h>
#include <unistd.h>

#include "kernel/descriptor_share.h"
#include "kernel/host.h"
#include "kernel/ticks.h"
#include "sampling/calibration.h"
#include "sampling/fit.h"
#include "sampling/sampler.h"
#include "support/arithmetic.h"
#include "support/error.h"

enum { POINTS = 7, LEAST_ROUNDS = 3, MOST_ROUNDS = 25, ATTEMPTS = 3, FAULT_PAGES = 512 };

#define LOOP_NS 1e6      /* at most, so that many runs fit between two switches */
#define LONGEST_NS 3e9   /* after which no more rounds begin */
#define GOOD_MARGIN 0.02 /* of alpha; an interval this narrow ends the rounds */
#define WORST_MARGIN 0.2 /* with a wider interval, the result is not stored */

/* Between two samples at the shortest period: several times what one usually costs. */
#define INTERRUPT_SPACING_NS 2e4
#define RECORD_SPACING_NS 2e3

/* No real sample costs less, or more. */
#define LEAST_ALPHA_NS 10
#define MOST_ALPHA_NS 3e5

struct runs {
  double samples[MOST_ROUNDS], elapsed_ns[MOST_ROUNDS];
  size_t count;
};

struct alpha_study {
  struct tare_sampler *sampler;
  struct tare_writer *writer;
  bool by_faults;
  uint64_t work;
  struct runs runs[POINTS];
  double intervals[MOST_ROUNDS], drains[MOST_ROUNDS]; /* at the shortest period */
  size_t interval_count;
  uint64_t first_time, last_time, timed_samples; /* in one run */
};

static void touch_pages(uint64_t pages) {
  size_t page = (size_t)getpagesize(), bytes = (size_t)pages * page;
  volatile char *memory = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return;
  madvise((void *)memory, bytes, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < bytes; at += page) (void)memory[at];
  munmap((void *)memory, bytes);
}

/* Each step waits for the one before, so the loop's speed depends on little but the clock. */
static void compute(uint64_t steps) {
  for (uint64_t value = 1; steps; steps--) {
    value = value * UINT64_C(6364136223846793005) + 1;
    __asm__ volatile("" : "+r"(value));
  }
}

static __attribute__((noinline)) void work(const struct alpha_study *study) {
  (study->by_faults ? touch_pages : compute)(study->work);
}

static double time_work(const struct alpha_study *study) {
  uint64_t start = ticks_clock_ns();
  work(study);
  return (double)(ticks_clock_ns() - start);
}

static double least_time(const struct alpha_study *study) {
  return smaller(time_work(study), smaller(time_work(study), time_work(study)));
}

static int keep_sample(const struct tare_record *record, void *context) {
  struct alpha_study *study = context;
  if (record->type == TARE_RECORD_SAMPLE && !(record->flags & TARE_ROUGH_TIME)) {
    if (study->timed_samples++ == 0) study->first_time = record->time;
    study->last_time = record->time;
  }
  return tare_writer_add(record, study->writer);
}

static double timed_drain(struct alpha_study *study) {
  uint64_t start = thread_cpu_ns();
  study->timed_samples = 0;
  tare_sampler_drain(study->sampler, keep_sample, study);
  return (double)(thread_cpu_ns() - start);
}

/* A run in which the thread was switched out is discarded. Switching the event on and off is timed
 * too. That takes the same time in each run, and it is when the kernel empties a batch. */
static bool time_one_run(struct alpha_study *study, size_t point) {
  struct tare_sampler *sampler = study->sampler;
  const struct tare_sample_totals *totals = &sampler->sink.totals;
  const struct opening *sampled = &sampler->streams.items->current;
  timed_drain(study);
  struct tare_sample_totals before = *totals;
  int64_t switches = host_own_switches();
  uint64_t start = ticks_clock_ns();
  opening_hand_over(NULL, sampled);
  work(study);
  opening_hand_over(sampled, NULL);
  double elapsed = (double)(ticks_clock_ns() - start);
  bool was_disturbed = host_own_switches() != switches;
  double drain = timed_drain(study), samples = (double)(totals->samples - before.samples);
  if (was_disturbed || totals->lost != before.lost) return false;

  struct runs *runs = &study->runs[point];
  if (point == 0) {
    /* Throttling leaves a sample's cost valid, but not the interval between samples. */
    if (study->timed_samples > 1 && totals->throttles == before.throttles)
      study->intervals[study->interval_count++] =
          (double)(study->last_time - study->first_time) / (double)(study->timed_samples - 1);
    study->drains[runs->count] = (drain - timed_drain(study)) / larger(samples, 1);
  }
  runs->samples[runs->count] = samples;
  runs->elapsed_ns[runs->count++] = elapsed;
  return true;
}

/* A run that starts just after a switch is the least likely to meet another, so a disturbed one is
 * repeated at once. */
static int try_period(struct alpha_study *study, size_t point, uint64_t period) {
  struct tare_sampler *sampler = study->sampler;
  struct setting setting = sampler->streams.setting;
  setting.periods[PART_SAMPLES] = period;
  setting.periods[PART_USER_STATE] = 0;
  int error = sampler_change(sampler, setting);
  if (error) return error;
  opening_hand_over(&sampler->streams.items->current, NULL);
  for (int attempt = 0; attempt < ATTEMPTS && !time_one_run(study, point); attempt++) {
  }
  return 0;
}

/* Noise only ever adds time, so each period is represented by one of its faster runs. */
static bool summarise(const struct alpha_study *study, uint64_t first_period,
                      struct tare_costs *costs) {
  costs->point_count = 0;
  for (size_t point = 0; point < POINTS; point++) {
    const struct runs *runs = &study->runs[point];
    struct runs sorted = *runs;
    if (!runs->count) continue;
    median_of(sorted.elapsed_ns, sorted.count);
    size_t chosen = 0;
    while (runs->elapsed_ns[chosen] != sorted.elapsed_ns[runs->count / 3]) chosen++;
    costs->points[costs->point_count++] = (struct tare_fit_point){
        first_period << point, runs->samples[chosen], runs->elapsed_ns[chosen]};
  }
  if (costs->point_count < 3 || costs->points[0].samples < 1) return false;
  fit_costs(costs);
  return costs->alpha > 0;
}

/* A run must not fill its ring. Nor may it fill a batch, whose interrupt would make the kernel
 * lower its limit on samples. That limit applies to each tick, and starts afresh with each run's
 * event. So where the limit is low, the runs get shorter and the periods stay the same. */
static double most_samples(const struct tare_sampler *sampler) {
  double most = (double)sampler->sampling.ring_bytes / sampler_sample_bytes(sampler);
  if (sampler->mechanism.batch_capacity)
    return smaller(most, (double)sampler->mechanism.batch_capacity);
  struct timespec tick = {0};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return smaller(most,
                 (double)sampler->sampling.max_rate * larger((double)tick.tv_nsec, 1e6) / 1e9);
}

static double event_rate_in_loop(struct alpha_study *study) {
  if (study->sampler->mechanism.kind == TARE_BY_TIMER) return 1;
  const struct stream *total = streams_find(&study->sampler->streams, PART_TOTAL);
  struct opening_counts before = stream_read(total);
  work(study);
  struct opening_counts after = stream_read(total);
  return (double)(after.value - before.value) /
         larger((double)(after.running_ns - before.running_ns), 1);
}

/* Sizes the loop, finds the event's rate in it, and returns the shortest period to use. */
static uint64_t prepare(struct alpha_study *study, struct tare_costs *costs) {
  enum { FIRST_WORK = 20000, FEWEST_SAMPLES = 2, PERIOD_STEP = 16 };
  struct tare_sampler *sampler = study->sampler;
  study->work = study->by_faults ? FAULT_PAGES : FIRST_WORK;
  if (!study->by_faults)
    study->work = (uint64_t)(FIRST_WORK * LOOP_NS / larger(least_time(study), 1));
  costs->event_rate = event_rate_in_loop(study);
  if (study->by_faults) return 1;

  double spacing = sampler->mechanism.batch_capacity ? RECORD_SPACING_NS : INTERRUPT_SPACING_NS;
  /* Half, as the samples themselves make the loop longer. */
  double samples = larger(most_samples(sampler) / 2, FEWEST_SAMPLES);
  study->work = (uint64_t)((double)study->work * smaller(samples * spacing / LOOP_NS, 1));
  double period = larger(spacing * costs->event_rate, (double)sampler->sampling.least_period);
  return (uint64_t)rounded_up(period / PERIOD_STEP) * PERIOD_STEP;
}

static bool is_within(const struct tare_costs *costs, double margin) {
  return costs->point_count == POINTS && costs->alpha_high < costs->alpha * (1 + margin) &&
         costs->alpha >= LEAST_ALPHA_NS && costs->alpha <= MOST_ALPHA_NS;
}

static int run_rounds(struct alpha_study *study, struct tare_costs *costs) {
  uint64_t first_period = prepare(study, costs), start = ticks_clock_ns();
  bool has_fit = false;
  for (int round = 1; round <= MOST_ROUNDS; round++) {
    for (size_t point = 0; point < POINTS; point++) {
      int error = try_period(study, point, first_period << point);
      if (error) return error;
    }
    has_fit = summarise(study, first_period, costs);
    if (has_fit && round >= LEAST_ROUNDS &&
        (is_within(costs, GOOD_MARGIN) || (double)(ticks_clock_ns() - start) > LONGEST_NS))
      break;
  }
  if (!has_fit)
    return fail(-EAGAIN,
                "cannot calibrate: the machine is too busy for the cost of a sample to show, or no "
                "samples came. Try again, or give a fixed period.");
  double interval = median_of(study->intervals, study->interval_count);
  costs->drain_ns = larger(median_of(study->drains, study->runs[0].count), 0);
  if (interval > 0 && !study->by_faults)
    costs->echo =
        smaller(larger((double)first_period - (interval - costs->alpha) * costs->event_rate, 0),
                costs->alpha * costs->event_rate);
  if (is_within(costs, WORST_MARGIN)) return 0;
  fail(-EAGAIN, "the calibration is not kept, as the machine was too busy for it to be right.");
  return TARE_COSTS_NOT_KEPT;
}

/* The kernel copies a stack only as far as it goes, and a program's may be deep. */
static __attribute__((noinline)) int run_rounds_on_deep_stack(struct alpha_study *study,
                                                              struct tare_costs *costs) {
  size_t bytes = (size_t)study->sampler->sampling.stack_bytes;
  char *filling = memset(alloca(bytes + 1), 1, bytes);
  int outcome = run_rounds(study, costs);
  __asm__ volatile("" : : "r"(filling) : "memory");
  return outcome;
}

static int measure_user_state(uint64_t flags, struct tare_costs *costs) {
  struct tare_sampler_options timer = {.event = "cpu-clock",
                                       .flags = flags & (TARE_SAMPLE_TAG | TARE_SAMPLE_KERNEL)};
  struct tare_costs of_timer = {0};
  int outcome = measure_alpha(timer, &of_timer);
  costs->user_state_ns = of_timer.alpha;
  return outcome;
}

int measure_alpha(struct tare_sampler_options options, struct tare_costs *costs) {
  struct alpha_study *study = calloc(1, sizeof *study);
  if (!study) return fail_no_memory();
  options.period = INT32_MAX;
  bool needs_timer = false;
  int sink = descriptor_off_streams(open("/dev/null", O_WRONLY | O_CLOEXEC));
  int error = sink < 0 ? fail(sink, "cannot calibrate without /dev/null.") : 0;
  if (!error) error = sampler_open(&study->sampler, &options, NULL);
  if (!error) error = tare_writer_open(&study->writer, sink, NULL, &study->sampler->sampling);
  if (!error) error = tare_sampler_start(study->sampler);
  if (!error) {
    const struct tare_sampling *sampling = &study->sampler->sampling;
    study->by_faults = sampling->type == PERF_TYPE_SOFTWARE && sampling->mechanism != TARE_BY_TIMER;
    error = run_rounds_on_deep_stack(study, costs);
    needs_timer = error >= 0 && study->sampler->mechanism.hides_user_state;
  }
  tare_writer_close(study->writer, NULL);
  tare_sampler_close(study->sampler);
  if (sink >= 0) close(sink);
  free(study);
  return needs_timer ? worse_outcome(error, measure_user_state(options.flags, costs)) : error;
}
