/* Keeps a running sampler's accounts, and changes its periods. */
#include <errno.h>
#include <time.h>

#include "kernel/ticks.h"
#include "sampling/sampler.h"
#include "support/arithmetic.h"
#include "support/error.h"

enum { CHANGE_ATTEMPTS = 2 };

uint64_t thread_cpu_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool has_new_thread(const struct targets *before, const struct targets *now) {
  for (size_t i = 0; i < now->count; i++)
    if (!targets_contain(before, now->items[i])) return true;
  return false;
}

int sampler_on_threads(struct tare_sampler *sampler, int attempts,
                       int (*open)(struct tare_sampler *, struct stream_place, void *),
                       void *context) {
  struct targets threads = {0};
  struct stream_place place = {
      &threads, &sampler->rings, !sampler->family.only_thread,
      sampler->state == SAMPLER_OPEN && sampler->sampling.flags & TARE_SAMPLE_ON_EXEC};
  int error = family_threads(&sampler->family, &threads);
  if (!error && !threads.count)
    error = fail(-ESRCH, "there is no process %d. It may have ended.", sampler->sampling.pid);
  for (bool again = !error; again;) {
    struct targets after = {0};
    error = open(sampler, place, context);
    if (!error) error = family_threads(&sampler->family, &after);
    again = !error && has_new_thread(&threads, &after);
    targets_free(&threads);
    threads = after;
    if (again && --attempts == 0) {
      error = fail(-EAGAIN,
                   "the program starts threads faster than events can be opened on them. "
                   "Try again, or start it under the recorder.");
      break;
    }
  }
  targets_free(&threads);
  return error;
}

int tunable_open(const struct tare_sampler *sampler, const struct tunable *tunable, uint64_t period,
                 struct stream_place place, struct stream *stream) {
  struct sources sources = tunable->sources;
  for (size_t i = 0; i < sources.count; i++) sources.items[i].attr.sample_period = period;
  bool is_main = tunable->sample_kind == TARE_RECORD_SAMPLE;
  stream_close(stream);
  int error =
      stream_open(stream, &sources, place, is_main ? sampler->mechanism.name : "page-faults");
  stream->layout.sample_kind = tunable->sample_kind;
  stream->layout.flags = sampler->sampling.flags;
  return error;
}

struct change {
  struct periods periods;
  struct stream samples, faults;
};

static int open_change(struct tare_sampler *sampler, struct stream_place place, void *context) {
  struct change *change = context;
  int error = 0;
  if (change->periods.sample != sampler->periods.sample)
    error =
        tunable_open(sampler, &sampler->samples, change->periods.sample, place, &change->samples);
  if (!error && change->periods.fault && change->periods.fault != sampler->periods.fault)
    error = tunable_open(sampler, &sampler->faults, change->periods.fault, place, &change->faults);
  return error;
}

static void replace(struct tare_sampler *sampler, struct tunable *tunable,
                    const struct stream *next) {
  if (stream_hand_over(&tunable->current, next))
    sink_note(&sampler->sink, "Samples may be missing: %s", tare_last_error());
  struct stream_counts counts = stream_read(&tunable->current);
  tunable->retired_events += counts.value;
  sampler->retired_losses += counts.lost;
  stream_close(&tunable->current);
  tunable->retired = tunable->current;
  tunable->current = *next;
}

int sampler_set_periods(struct tare_sampler *sampler, struct periods periods) {
  struct change change = {.periods = periods};
  int error = sampler_on_threads(sampler, CHANGE_ATTEMPTS, open_change, &change);
  if (error) {
    stream_close(&change.samples);
    stream_close(&change.faults);
    return error;
  }
  if (periods.sample != sampler->periods.sample)
    replace(sampler, &sampler->samples, &change.samples);
  if (periods.fault != sampler->periods.fault) replace(sampler, &sampler->faults, &change.faults);
  sampler->sink.totals.period_changes += periods.sample != sampler->periods.sample;
  sampler->sink.totals.period = periods.sample;
  sampler->periods = periods;
  sampler->periods_are_new = true;
  sampler->periods_since_ns = ticks_clock_ns();
  return 0;
}

/* On a hybrid CPU a count stands still while its thread is on another type of core, which is no
 * loss. The types' counters are also switched and read one after another. */
static bool counted_throughout(const struct mechanism *mechanism, struct stream_counts counts) {
  enum { SKEW_NS = 100000, SKEW_PARTS = 1000 };
  const struct pmu *pmu = mechanism->list.events->encodings->pmu;
  if (!pmu->one_of_core_types) return counts.running_ns >= counts.enabled_ns;
  return mechanism->counted.count < pmu->core_types ||
         counts.running_ns + SKEW_NS + counts.enabled_ns / SKEW_PARTS >= counts.enabled_ns;
}

static void read_counter(struct tare_sampler *sampler) {
  struct tare_sample_totals *totals = &sampler->sink.totals;
  struct stream_counts counts = stream_read(&sampler->counter);
  if (counts.is_partial) {
    sink_note(&sampler->sink, "The counter could not be read, so the totals may be out of date.");
    totals->events = TARE_MISSING;
    return;
  }
  totals->cpu_ns = counts.enabled_ns;
  if (!sampler->mechanism.counted.count) {
    counts.value = sampler->samples.retired_events + stream_read(&sampler->samples.current).value;
    counts.running_ns = counts.enabled_ns;
  }
  totals->coverage = counted_throughout(&sampler->mechanism, counts)
                         ? 1
                         : (double)counts.running_ns / (double)counts.enabled_ns;
  totals->events = totals->coverage == 1  ? (int64_t)counts.value
                   : totals->coverage > 0 ? (int64_t)((double)counts.value / totals->coverage)
                                          : TARE_MISSING;
}

/* A timer and IBS interrupt in the kernel too, where this user's samples are then thrown away. */
static double interrupts_in_span(struct tare_sampler *sampler, double cpu_ns) {
  const struct tare_sample_totals *totals = &sampler->sink.totals;
  const struct tare_sampling *sampling = &sampler->sampling;
  double seen = (double)(totals->samples + totals->lost - sampler->interrupts_seen);
  sampler->interrupts_seen = totals->samples + totals->lost;
  bool is_filtered = !(sampling->flags & TARE_SAMPLE_KERNEL) && !sampling->rate &&
                     (sampling->mechanism == TARE_BY_TIMER || sampling->mechanism == TARE_BY_IBS);
  if (!is_filtered || totals->throttles) return seen;
  double rate = sampling->mechanism == TARE_BY_TIMER ? 1 : sampler->steering.costs.event_rate;
  return cpu_ns * rate / (double)sampler->periods.sample;
}

static void update_usage(struct tare_sampler *sampler) {
  const struct tare_sample_totals *totals = &sampler->sink.totals;
  struct usage *usage = &sampler->usage;
  usage->interrupts += interrupts_in_span(sampler, (double)totals->cpu_ns - usage->cpu_ns);
  /* Known only at the last drain. It can exceed an estimate, but each sample was an interrupt. */
  if (sampler->skipped_samples)
    usage->interrupts = larger(usage->interrupts - (double)sampler->skipped_samples,
                               (double)(totals->samples + totals->lost));
  usage->events =
      totals->events == TARE_MISSING ? (double)totals->sampled_events : (double)totals->events;
  usage->fault_samples = (double)totals->fault_samples;
  usage->switches = (double)totals->switches;
  usage->marks = (double)(totals->marks + totals->dropped_marks);
  usage->cpu_ns = (double)totals->cpu_ns;
  usage->elapsed_ns = (double)totals->elapsed_ns;
}

static void steer(struct tare_sampler *sampler) {
  struct periods periods = sampler->periods;
  if (!steering_decide(&sampler->steering, &sampler->usage, &periods)) return;
  uint64_t before = thread_cpu_ns();
  bool had_faults = sampler->periods.fault;
  int error = sampler_set_periods(sampler, periods);
  if (had_faults && !sampler->periods.fault)
    sink_note(&sampler->sink,
              "Page faults were too many for the budget, and are not sampled while the program has "
              "marked no request.");
  if (error && error != -EAGAIN && error != -ESRCH)
    sink_note(&sampler->sink, "The period could not follow the program: %s", tare_last_error());
  sampler->steering.change_ns = (double)(thread_cpu_ns() - before);
  sampler->usage.change_ns += sampler->steering.change_ns;
  sampler->usage.recorder_ns += sampler->steering.change_ns;
  sampler->own_cpu_ns += (uint64_t)sampler->steering.change_ns;
}

void sampler_take_stock(struct tare_sampler *sampler) {
  struct tare_sample_totals *totals = &sampler->sink.totals;
  bool is_running = sampler->state == SAMPLER_RUNNING;
  read_counter(sampler);
  totals->elapsed_ns = (is_running ? sampler->timeline.ns : sampler->stop_ns) - sampler->start_ns;
  update_usage(sampler);
  uint64_t own = thread_cpu_ns();
  /* What the recorder does after the stop costs the program nothing. */
  if (is_running && own > sampler->own_cpu_ns)
    sampler->usage.recorder_ns += (double)(own - sampler->own_cpu_ns);
  sampler->own_cpu_ns = own;
  if (is_running && sampler->sampling.budget > 0) steer(sampler);
  steering_account(&sampler->steering, &sampler->usage, totals);
}
