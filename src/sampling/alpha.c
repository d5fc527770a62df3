/* Measures alpha: the slope of a fixed loop's time against the samples taken in it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <tare/recording.h>
#include <unistd.h>

#include "kernel/descriptor_share.h"
#include "kernel/host.h"
#include "kernel/ticks.h"
#include "sampling/calibration.h"
#include "sampling/fit.h"
#include "sampling/sampler.h"
#include "support/arithmetic.h"
#include "support/error.h"

enum {
  POINTS = 7,
  FIRST_PERIOD = 2000,
  LEAST_ROUNDS = 3,
  MOST_ROUNDS = 25,
  FAULT_PAGES = 1024,
  LEAST_SAMPLES = 4
};

#define LOOP_NS 2e6      /* short, so that most trials fit between two switches */
#define LONGEST_NS 3e9   /* after which no more rounds begin */
#define GOOD_MARGIN 0.02 /* of alpha, at which no more are needed */

struct trials {
  double samples[MOST_ROUNDS], elapsed_ns[MOST_ROUNDS];
  size_t count;
};

struct study {
  struct tare_sampler *sampler;
  struct tare_writer *writer;
  bool by_faults;
  uint64_t work;
  struct trials trials[POINTS];
  double intervals[MOST_ROUNDS], drains[MOST_ROUNDS]; /* at the shortest period */
  uint64_t first_time, last_time, timed_samples;      /* in one trial */
};

double time_page_faults(uint64_t pages) {
  size_t page = (size_t)getpagesize(), bytes = (size_t)pages * page;
  volatile char *memory = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 0;
  madvise((void *)memory, bytes, MADV_NOHUGEPAGE);
  uint64_t start = ticks_clock_ns();
  for (size_t at = 0; at < bytes; at += page) (void)memory[at];
  uint64_t elapsed = ticks_clock_ns() - start;
  munmap((void *)memory, bytes);
  return (double)elapsed;
}

/* Each step waits for the one before, so the loop's speed depends on little but the clock. */
static double time_work(const struct study *study) {
  if (study->by_faults) return time_page_faults(study->work);
  uint64_t start = ticks_clock_ns(), value = 1;
  for (uint64_t i = study->work; i; i--) {
    value = value * UINT64_C(6364136223846793005) + 1;
    __asm__ volatile("" : "+r"(value));
  }
  return (double)(ticks_clock_ns() - start);
}

static double least_time(const struct study *study) {
  return smaller(time_work(study), smaller(time_work(study), time_work(study)));
}

static int keep_sample(const struct tare_record *record, void *context) {
  struct study *study = context;
  if (record->type == TARE_RECORD_SAMPLE && !(record->flags & TARE_ROUGH_TIME)) {
    if (study->timed_samples++ == 0) study->first_time = record->time;
    study->last_time = record->time;
  }
  return tare_writer_add(record, study->writer);
}

static double timed_drain(struct study *study) {
  uint64_t start = thread_cpu_ns();
  study->timed_samples = 0;
  tare_sampler_drain(study->sampler, keep_sample, study);
  return (double)(thread_cpu_ns() - start);
}

/* A trial in which the thread was switched out, or throttled, says nothing and is not kept. */
static int run_trial(struct study *study, size_t point, uint64_t period) {
  struct tare_sampler *sampler = study->sampler;
  const struct tare_sample_totals *totals = &sampler->sink.totals;
  const struct opening *sampled = &sampler->streams.items->current;
  struct setting setting = sampler->streams.setting;
  setting.periods[PART_SAMPLES] = period;
  int error = sampler_change(sampler, setting);
  if (error) return error;
  opening_hand_over(sampled, NULL);
  timed_drain(study);
  struct tare_sample_totals before = *totals;
  int64_t switches = host_own_switches();
  opening_hand_over(NULL, sampled);
  double elapsed = time_work(study);
  uint64_t ended = ticks_clock_ns();
  opening_hand_over(sampled, NULL);
  /* Most trials fill no batch, so the kernel does its work on their samples only now. */
  if (sampler->mechanism.kind == TARE_BY_BATCHED_PEBS)
    elapsed += (double)(ticks_clock_ns() - ended);
  bool was_disturbed = host_own_switches() != switches;
  double drain = timed_drain(study), samples = (double)(totals->samples - before.samples);
  if (was_disturbed || totals->throttles != before.throttles || totals->lost != before.lost)
    return 0;

  struct trials *trials = &study->trials[point];
  if (point == 0) {
    double gaps = (double)study->timed_samples - 1;
    study->intervals[trials->count] =
        gaps > 0 ? (double)(study->last_time - study->first_time) / gaps : 0;
    study->drains[trials->count] = (drain - timed_drain(study)) / larger(samples, 1);
  }
  trials->samples[trials->count] = samples;
  trials->elapsed_ns[trials->count++] = elapsed;
  return 0;
}

/* Noise only ever adds time, so each period is represented by a trial among its faster ones. */
static bool summarise(const struct study *study, uint64_t first_period, struct tare_costs *costs) {
  costs->point_count = 0;
  for (size_t point = 0; point < POINTS; point++) {
    const struct trials *trials = &study->trials[point];
    struct trials sorted = *trials;
    if (!trials->count) continue;
    median_of(sorted.elapsed_ns, sorted.count);
    size_t chosen = 0;
    while (trials->elapsed_ns[chosen] != sorted.elapsed_ns[trials->count / 3]) chosen++;
    costs->points[costs->point_count++] = (struct tare_fit_point){
        first_period << point, trials->samples[chosen], trials->elapsed_ns[chosen]};
  }
  if (costs->point_count < 3 || costs->points[0].samples < LEAST_SAMPLES) return false;
  fit_costs(costs);
  return costs->alpha > 0;
}

/* Sizes the loop, finds the event's rate in it, and returns the shortest period to use. */
static uint64_t prepare(struct study *study, struct tare_costs *costs) {
  enum { TRIAL_WORK = 20000 };
  struct tare_sampler *sampler = study->sampler;
  study->work = study->by_faults ? FAULT_PAGES : TRIAL_WORK;
  if (!study->by_faults)
    study->work = (uint64_t)(TRIAL_WORK * LOOP_NS / larger(least_time(study), 1));
  struct opening_counts before = stream_read(streams_find(&sampler->streams, PART_TOTAL));
  time_work(study);
  struct opening_counts after = stream_read(streams_find(&sampler->streams, PART_TOTAL));
  costs->event_rate = (double)(after.value - before.value) /
                      larger((double)(after.running_ns - before.running_ns), 1);
  if (sampler->mechanism.kind == TARE_BY_TIMER) costs->event_rate = 1;
  if (study->by_faults) return 1;

  struct period_limits limits = period_limits_of(&sampler->sampling);
  uint64_t period = FIRST_PERIOD;
  double ring_holds = (double)sampler->sampling.ring_bytes / sampler_sample_bytes(sampler);
  while (period < limits.least || LOOP_NS * costs->event_rate / (double)period > ring_holds ||
         (limits.max_rate > 0 && costs->event_rate * 1e9 / (double)period > limits.max_rate / 2))
    period *= 2;
  /* Where the kernel's ceiling is low, a longer loop keeps some samples in the shorter periods. */
  double samples = LOOP_NS * costs->event_rate / (double)period;
  if (samples < 32)
    study->work = (uint64_t)((double)study->work * smaller(32 / larger(samples, 1), 16));
  return period;
}

static int run_rounds(struct study *study, struct tare_costs *costs) {
  uint64_t first_period = prepare(study, costs), start = ticks_clock_ns();
  bool has_fit = false;
  for (int round = 1; round <= MOST_ROUNDS; round++) {
    for (size_t point = 0; point < POINTS; point++) {
      int error = run_trial(study, point, first_period << point);
      if (error) return error;
    }
    has_fit = summarise(study, first_period, costs);
    bool is_good =
        costs->point_count == POINTS && costs->alpha_high < costs->alpha * (1 + GOOD_MARGIN);
    if (has_fit && round >= LEAST_ROUNDS &&
        (is_good || (double)(ticks_clock_ns() - start) > LONGEST_NS))
      break;
  }
  if (!has_fit)
    return fail(-EAGAIN,
                "cannot calibrate: the machine is too busy for the cost of a sample to show, or no "
                "samples came. Try again, or give a fixed period.");
  size_t count = study->trials[0].count;
  double interval = median_of(study->intervals, count);
  costs->drain_ns = larger(median_of(study->drains, count), 0);
  if (interval > 0 && !study->by_faults)
    costs->echo =
        smaller(larger((double)first_period - (interval - costs->alpha) * costs->event_rate, 0),
                costs->alpha * costs->event_rate);
  return 0;
}

int measure_alpha(struct tare_sampler_options options, struct tare_costs *costs) {
  struct study *study = calloc(1, sizeof *study);
  if (!study) return fail_no_memory();
  options.period = INT32_MAX;
  int sink = descriptor_off_streams(open("/dev/null", O_WRONLY | O_CLOEXEC));
  int error = sink < 0 ? fail(sink, "cannot calibrate without /dev/null.") : 0;
  if (!error) error = sampler_open(&study->sampler, &options, false);
  if (!error) error = tare_writer_open(&study->writer, sink, NULL, &study->sampler->sampling);
  if (!error) error = tare_sampler_start(study->sampler);
  if (!error) {
    const struct tare_sampling *sampling = &study->sampler->sampling;
    study->by_faults = sampling->type == PERF_TYPE_SOFTWARE && sampling->mechanism != TARE_BY_TIMER;
    error = run_rounds(study, costs);
  }
  tare_writer_close(study->writer, NULL);
  tare_sampler_close(study->sampler);
  if (sink >= 0) close(sink);
  free(study);
  return error;
}
