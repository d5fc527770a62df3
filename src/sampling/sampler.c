/* Opens, starts, stops and closes a sampler. */
#include "sampling/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel/host.h"
#include "kernel/syscalls.h"
#include "kernel/ticks.h"
#include "sampling/calibration.h"
#include "sampling/layout.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/sized.h"

#define DEFAULT_BUDGET 0.01
#define KNOWN_SAMPLE_FLAGS ((uint64_t)TARE_SAMPLE_PER_THREAD * 2 - 1)

enum {
  DEFAULT_RING_BYTES = 512 << 10, /* what any user may lock for each CPU */
  MAX_RING_BYTES = 1 << 30,
  DEFAULT_MAX_RATE = 100000,
  OPEN_ATTEMPTS = 50,
  FIRST_WAIT_MS = 5
};

int sampler_copy_options(struct tare_sampler_options *options,
                         const struct tare_sampler_options *given) {
  int error = sized_copy_in(options, sizeof *options, given, "tare_sampler_options");
  if (error) return error;
  if (options->flags & ~KNOWN_SAMPLE_FLAGS)
    return fail(-EINVAL,
                "the sampler's flags hold a bit that this libtare lacks. Use TARE_SAMPLE_*.");
  if (!(options->budget >= 0 && options->budget <= 1))
    return fail(-EINVAL, "a budget of %g is not a share above 0 and at most 1. 2%% is 0.02.",
                options->budget);
  if (options->rate && (options->budget > 0 || options->period))
    return fail(-EINVAL, "a rate leaves no room for a budget or a period. Give one of them.");
  if (options->period > INT64_MAX / 2)
    return fail(-EINVAL, "a period of %" PRIu64 " is longer than the kernel takes.",
                options->period);
  if (options->pid < 0 || options->pid > INT_MAX)
    return fail(-EINVAL, "%" PRId64 " is not the id of a process.", options->pid);
  if (options->flags & TARE_SAMPLE_ON_EXEC && !options->pid)
    return fail(-EINVAL, "TARE_SAMPLE_ON_EXEC needs the pid of another process.");
  if (options->ring_bytes > MAX_RING_BYTES)
    return fail(-EINVAL, "a ring of %" PRIu64 " bytes is over the limit of 1 GiB.",
                options->ring_bytes);
  if (!options->rate && !options->period && options->budget == 0) options->budget = DEFAULT_BUDGET;
  return 0;
}

void sampler_describe(const struct mechanism *mechanism, struct tare_sampling *sampling) {
  const struct perf_event_attr *attr = &mechanism->sampled.items[0].attr;
  const struct perf_event_attr *named = &mechanism->list.events->encodings->attr;
  long max_rate = host_setting("perf_event_max_sample_rate", DEFAULT_MAX_RATE);
  *sampling = (struct tare_sampling){
      .size = sizeof *sampling,
      .event = mechanism->name,
      .unit = mechanism->kind == TARE_BY_TIMER ? "ns" : "",
      .flags = mechanism->flags,
      .type = named->type,
      .config = named->config,
      .sample_type = attr->sample_type,
      .register_mask = mechanism->flags & TARE_SAMPLE_REGISTERS ? GENERAL_REGISTERS : 0,
      .least_period = mechanism->least_period,
      .max_rate = max_rate > 0 ? (uint64_t)max_rate : 1,
      .mechanism = mechanism->kind,
      .precision = mechanism->precision,
      .has_time = mechanism->has_time};
}

static int set_up_steering(struct tare_sampler *sampler, const struct tare_sampler_options *options,
                           bool may_calibrate) {
  struct steering *steering = &sampler->steering;
  int error = 0;
  if (options->costs)
    error = sized_copy_in(&steering->costs, sizeof steering->costs, options->costs, "tare_costs");
  else if (may_calibrate && options->budget > 0)
    error = calibration_get(&sampler->sampling, TARE_COSTS_STORED, &steering->costs);
  else if (may_calibrate)
    calibration_load(&sampler->sampling, &steering->costs);
  steering->limits = period_limits_of(&sampler->sampling);
  steering->budget = options->budget;
  steering->has_echo = event_has_echo(&sampler->sampling);
  steering->wants_faults = options->flags & TARE_SAMPLE_FAULTS;
  steering->first_rate = steering->costs.event_rate;
  return error < 0 ? error : 0;
}

static void choose_periods(struct tare_sampler *sampler,
                           const struct tare_sampler_options *options) {
  struct tare_sampling *sampling = &sampler->sampling;
  uint64_t step = sampler->steering.limits.step, least = sampling->least_period;
  sampling->budget = options->budget;
  sampling->asked_period = options->period;
  sampling->asked_rate = options->rate;
  sampling->rate = options->rate < sampling->max_rate ? options->rate : sampling->max_rate;
  if (sampling->mechanism == TARE_BY_TIMER && sampling->rate > 1000000000 / least)
    sampling->rate = 1000000000 / least;
  if (sampling->rate < options->rate)
    sink_note(&sampler->sink,
              "%" PRIu64 " samples a second were asked for, and %" PRIu64 " are taken: %s.",
              options->rate, sampling->rate,
              sampling->rate < sampling->max_rate
                  ? "a timer goes no faster"
                  : "that is kernel.perf_event_max_sample_rate, which the kernel lowers by itself "
                    "when samples take long");
  if (options->period)
    sampling->period = options->period < least ? least : options->period / step * step;
  else if (!options->rate)
    sampling->period = steering_first_period(&sampler->steering);
  if (options->period && sampling->period != options->period)
    sink_note(&sampler->sink,
              "A period of %" PRIu64 " was asked for, and %" PRIu64
              " is the nearest that the %s takes.",
              options->period, sampling->period,
              sampling->mechanism == TARE_BY_TIMER ? "timer" : "hardware");
  sampler->periods =
      (struct periods){options->rate ? sampling->rate : sampling->period,
                       sampling->flags & TARE_SAMPLE_FAULTS ? FIRST_FAULT_PERIOD : 0};
  sampler->periods_are_new = true;
  sampler->sink.totals.period = sampling->period;
}

static struct sources software_source(const struct tare_sampler *sampler, uint64_t config) {
  struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                 .config = config,
                                 .exclude_kernel = !(sampler->sampling.flags & TARE_SAMPLE_KERNEL),
                                 .exclude_hv = 1};
  layout_set_clock(&attr, !sampler->mechanism.uses_scheduler_clock);
  return (struct sources){.items = {{.attr = attr}}, .count = 1};
}

static struct sources side_band_source(const struct tare_sampler *sampler) {
  struct sources sources = software_source(sampler, PERF_COUNT_SW_DUMMY);
  struct perf_event_attr *attr = &sources.items[0].attr;
  bool with_mappings = sampler->sampling.flags & TARE_SAMPLE_MAPPINGS;
  attr->sample_type = BASIC_FIELDS;
  attr->sample_id_all = attr->task = attr->comm = attr->comm_exec = 1;
  attr->mmap = attr->mmap2 = attr->build_id = with_mappings;
  attr->context_switch = (sampler->sampling.flags & TARE_SAMPLE_SWITCHES) != 0;
  return sources;
}

static void close_streams(struct tare_sampler *sampler) {
  stream_close(&sampler->samples.current);
  stream_close(&sampler->faults.current);
  stream_close(&sampler->side_band);
  stream_close(&sampler->counter);
}

static int open_streams(struct tare_sampler *sampler, struct stream_place place, void *unused) {
  (void)unused;
  const char *name = sampler->mechanism.name;
  struct sources side_band = side_band_source(sampler), counted = sampler->mechanism.counted;
  if (!counted.count) counted = software_source(sampler, PERF_COUNT_SW_TASK_CLOCK);
  close_streams(sampler);
  int error = tunable_open(sampler, &sampler->samples, sampler->periods.sample, place,
                           &sampler->samples.current);
  if (!error && sampler->periods.fault)
    error = tunable_open(sampler, &sampler->faults, sampler->periods.fault, place,
                         &sampler->faults.current);
  if (!error) error = stream_open(&sampler->side_band, &side_band, place, name);
  place.rings = NULL;
  return error ? error : stream_open(&sampler->counter, &counted, place, name);
}

double sampler_sample_bytes(const struct tare_sampler *sampler) {
  enum { BASIC_SAMPLE_BYTES = 64, LONG_SAMPLE_BYTES = 256 };
  bool is_long = sampler->sampling.flags & (TARE_SAMPLE_CALL_CHAIN | TARE_SAMPLE_REGISTERS);
  return is_long ? LONG_SAMPLE_BYTES : BASIC_SAMPLE_BYTES;
}

/* With a budget, the recorder is woken when about a millisecond has been spent, so that it soon
 * learns of a sudden rise in the rate. 0 stands for half the ring. */
static uint64_t alarm_watermark(const struct tare_sampler *sampler, uint64_t ring_bytes) {
  double bytes = 1e6 / larger(sampler->steering.costs.alpha, 1) * sampler_sample_bytes(sampler);
  return sampler->sampling.budget > 0 && bytes < (double)ring_bytes / 2
             ? (uint64_t)larger(bytes, 16384)
             : 0;
}

static int open_events(struct tare_sampler *sampler, const struct tare_sampler_options *options) {
  struct tare_sampling *sampling = &sampler->sampling;
  uint64_t wanted = options->ring_bytes ? options->ring_bytes : DEFAULT_RING_BYTES;
  int error = rings_open(
      &sampler->rings, wanted,
      options->watermark_bytes ? options->watermark_bytes : alarm_watermark(sampler, wanted),
      !sampler->mechanism.uses_scheduler_clock);
  if (error) return error;
  sampling->ring_bytes = sampler->rings.bytes;
  sampling->watermark_bytes = sampler->rings.watermark;
  if (sampling->ring_bytes <= wanted / 2)
    sink_note(&sampler->sink,
              "Locked memory is short, so each CPU's ring has %" PRIu64 " KiB instead of %" PRIu64
              ". Raise kernel.perf_event_mlock_kb or `ulimit -l`.",
              sampling->ring_bytes >> 10, wanted >> 10);
  sampler->samples =
      (struct tunable){.sources = sampler->mechanism.sampled, .sample_kind = TARE_RECORD_SAMPLE};
  sampler->faults = (struct tunable){.sources = software_source(sampler, PERF_COUNT_SW_PAGE_FAULTS),
                                     .sample_kind = TARE_RECORD_FAULT};
  layout_apply(&sampler->faults.sources.items[0].attr, sampling->flags | TARE_SAMPLE_MEMORY, false);
  return sampler_on_threads(sampler, OPEN_ATTEMPTS, open_streams, NULL);
}

/* /proc also answers to a thread's id, but records carry the process's. */
static pid_t process_of(pid_t thread) {
  char path[48], status[1024];
  snprintf(path, sizeof path, "/proc/%d/status", thread);
  const char *line =
      sys_read_file(path, status, sizeof status) > 0 ? strstr(status, "\nTgid:") : NULL;
  return line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : thread;
}

static int fill(struct tare_sampler *sampler, const struct tare_sampler_options *options,
                bool may_calibrate) {
  sampler->owner = getpid();
  sampler->wait_ms = FIRST_WAIT_MS;
  sampler->mark_capacity = options->mark_capacity;
  sampler->sink.totals = (struct tare_sample_totals){
      .size = sizeof sampler->sink.totals, .events = TARE_MISSING, .spent = NAN};
  sampler->collector = (struct collector){.family = &sampler->family,
                                          .timeline = &sampler->timeline,
                                          .sink = &sampler->sink,
                                          .epoll = -1};
  sampler->family.only_thread = options->pid ? 0 : host_thread_id();
  int error = mechanism_choose(&sampler->mechanism, options, &sampler->sink);
  if (error) return error;
  sampler_describe(&sampler->mechanism, &sampler->sampling);
  sampler->sampling.pid = options->pid ? process_of((pid_t)options->pid) : sampler->owner;
  error = family_add(&sampler->family, sampler->sampling.pid);
  if (!error) error = set_up_steering(sampler, options, may_calibrate);
  if (error) return error;
  choose_periods(sampler, options);
  return open_events(sampler, options);
}

int sampler_open(struct tare_sampler **result, const struct tare_sampler_options *options,
                 bool may_calibrate) {
  struct tare_sampler *sampler = calloc(1, sizeof *sampler);
  if (!sampler) return fail_no_memory();
  int error = fill(sampler, options, may_calibrate);
  if (error)
    tare_sampler_close(sampler);
  else
    *result = sampler;
  return error;
}

int tare_sampler_open(struct tare_sampler **sampler, const struct tare_sampler_options *given) {
  if (!sampler) return fail(-EINVAL, "tare_sampler_open() needs a place for the sampler.");
  *sampler = NULL;
  struct tare_sampler_options options;
  int error = sampler_copy_options(&options, given);
  return error ? error : sampler_open(sampler, &options, true);
}

static int check_state(const struct tare_sampler *sampler, enum sampler_state wanted,
                       const char *mistake) {
  if (!sampler) return fail(-EINVAL, "the sampler is NULL. Open one with tare_sampler_open().");
  if (sampler->owner != getpid())
    return fail(-EPERM, "this sampler belongs to the process before a fork. Open a new one.");
  return sampler->state == wanted ? 0 : fail(-EINVAL, "%s", mistake);
}

static int disable_streams(const struct tare_sampler *sampler) {
  const struct stream *streams[] = {&sampler->samples.current, &sampler->faults.current,
                                    &sampler->counter, &sampler->side_band, NULL};
  int error = 0;
  for (const struct stream **stream = streams; *stream; stream++) {
    int result = stream_hand_over(*stream, NULL);
    if (result) error = result;
  }
  return error;
}

int tare_sampler_start(struct tare_sampler *sampler) {
  int error = check_state(sampler, SAMPLER_OPEN, "a sampler starts only once. Open a new one.");
  if (error) return error;
  bool on_exec = sampler->sampling.flags & TARE_SAMPLE_ON_EXEC;
  timeline_update(&sampler->timeline, NULL);
  sampler->start_ns = sampler->periods_since_ns = sampler->timeline.ns;
  if (!on_exec) {
    error = stream_hand_over(NULL, &sampler->side_band);
    if (!error) error = stream_hand_over(NULL, &sampler->counter);
    if (!error) error = stream_hand_over(NULL, &sampler->faults.current);
    if (!error) error = stream_hand_over(NULL, &sampler->samples.current);
    if (error) {
      disable_streams(sampler);
      return error;
    }
  }
  if (sampler->sampling.flags & TARE_SAMPLE_MARKS)
    collector_start(&sampler->collector, on_exec, sampler->mark_capacity);
  sampler->own_cpu_ns = thread_cpu_ns();
  sampler->state = SAMPLER_RUNNING;
  return 0;
}

int tare_sampler_stop(struct tare_sampler *sampler) {
  int error = check_state(sampler, SAMPLER_RUNNING, "the sampler is not running.");
  if (error) return error;
  collector_stop(&sampler->collector);
  error = disable_streams(sampler);
  sampler->stop_ns = ticks_clock_ns();
  sampler->state = SAMPLER_STOPPED;
  return error;
}

int tare_sampler_wait_ms(const struct tare_sampler *sampler) {
  return sampler ? sampler->wait_ms : fail(-EINVAL, "the sampler is NULL.");
}

int64_t tare_sampler_wait_ns(const struct tare_sampler *sampler) {
  return sampler ? sampler->wait_ms * INT64_C(1000000) : fail(-EINVAL, "the sampler is NULL.");
}

int tare_sampler_descriptors(const struct tare_sampler *sampler, int *descriptors, int capacity) {
  if (!sampler) return fail(-EINVAL, "the sampler is NULL.");
  for (int i = 0; descriptors && i < capacity && (size_t)i < sampler->rings.count; i++)
    descriptors[i] = sampler->rings.items[i].fd;
  return (int)sampler->rings.count;
}

const struct tare_sampling *tare_sampler_sampling(const struct tare_sampler *sampler) {
  return sampler ? &sampler->sampling : NULL;
}

int tare_sampler_totals(const struct tare_sampler *sampler, struct tare_sample_totals *totals) {
  if (!sampler || !totals) return fail(-EINVAL, "tare_sampler_totals() was given NULL.");
  size_t size = totals->size;
  int error = sized_check(size, "tare_sample_totals");
  if (error) return error;
  sized_copy_out(totals, size, &sampler->sink.totals, sizeof sampler->sink.totals);
  totals->size = size;
  return 0;
}

void tare_sampler_close(struct tare_sampler *sampler) {
  if (!sampler) return;
  /* A forked child has no rings, and must not end its parent's recording. */
  bool is_owner = sampler->owner == getpid();
  for (size_t i = 0; i < sampler->rings.count && !is_owner; i++)
    sampler->rings.items[i].ring.page = NULL;
  if (is_owner) collector_stop(&sampler->collector);
  collector_free(&sampler->collector);
  close_streams(sampler);
  rings_close(&sampler->rings);
  family_free(&sampler->family);
  mechanism_free(&sampler->mechanism);
  sink_free(&sampler->sink);
  free(sampler);
}
