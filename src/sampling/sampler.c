/* Opens, starts, stops and closes a sampler. */
#include "sampling/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel/host.h"
#include "kernel/syscalls.h"
#include "kernel/ticks.h"
#include "sampling/cost_store.h"
#include "sampling/layout.h"
#include "sampling/processes/facts.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/sized.h"

#define MOST_BUDGET_ON_CPUS 0.1
#define USAGE_SHARE 0.05 /* of the budget, for each of a thread's two kinds of reading */

enum {
  DEFAULT_RING_BYTES = 512 << 10, /* what any user may lock for each CPU */
  STACKS_IN_A_RING = 128,
  DEFAULT_MAX_RATE = 100000,
  MOST_RATE_ON_CPUS = 10000,
  LEAST_PERIOD_ON_CPUS = 100000,
  FIRST_WAIT_NS = 5000000,
  FIRST_TIDYING_NS = 20000000,
  LEAST_USAGE_NS = 100
};

void sampler_describe(const struct mechanism *mechanism, struct tare_sampling *sampling) {
  const struct perf_event_attr *attr = &mechanism->sampled.items[0].attr;
  const struct perf_event_attr *named = &mechanism->list.events->encodings->attr;
  long max_rate = host_setting("perf_event_max_sample_rate", DEFAULT_MAX_RATE);
  *sampling = (struct tare_sampling){
      .size = sizeof *sampling,
      .event = mechanism->name,
      .request_events = "",
      .unit = mechanism->kind == TARE_BY_TIMER ? "ns" : "",
      .flags = mechanism->flags,
      .type = named->type,
      .config = named->config,
      .sample_type = attr->sample_type,
      .register_mask = mechanism->flags & TARE_SAMPLE_REGISTERS ? GENERAL_REGISTERS : 0,
      .least_period = mechanism->least_period,
      .stack_bytes = mechanism->stack_bytes,
      .max_rate = max_rate > 0 ? (uint64_t)max_rate : 1,
      .mechanism = mechanism->kind,
      .precision = mechanism->precision,
      .has_time = mechanism->has_time};
}

/* A caller built with a shorter struct tare_costs gets the stored values for the fields that it
 * lacks. */
static int find_costs(struct tare_sampler *sampler, const struct tare_sampler_options *options,
                      calibrator *calibrate) {
  struct tare_costs *costs = &sampler->control.model.costs, stored = {0};
  bool has_stored = calibrate && calibration_load(&sampler->sampling, &stored);
  *costs = stored;
  int result = 0;
  if (options->costs) {
    result = sized_copy_in(costs, sizeof *costs, options->costs, "tare_costs");
    size_t given = options->costs->size;
    if (!result && given < sizeof stored && costs->alpha == stored.alpha)
      memcpy((char *)costs + given, (char *)&stored + given, sizeof stored - given);
  } else if (calibrate && !has_stored && options->budget > 0) {
    result = calibrate(&sampler->sampling, 0, costs);
    stored = *costs;
  }
  sampler->costs_are_stored = stored.size && costs->alpha == stored.alpha;
  return result < 0 ? result : 0;
}

/* On whole CPUs, every program pays for the samples. That is acceptable if the event measures time,
 * so that all pay alike, and if the rate is modest. */
static bool suits_whole_cpus(const struct tare_sampler *sampler,
                             const struct tare_sampler_options *options) {
  if (sampler->mechanism.needs_whole_cpus || options->flags & (SAMPLE_ON_CPUS | TARE_SAMPLE_ALL))
    return true;
  bool is_modest = options->budget > 0 ? options->budget <= MOST_BUDGET_ON_CPUS || options->probes
                   : options->rate     ? options->rate <= MOST_RATE_ON_CPUS
                                       : options->period >= LEAST_PERIOD_ON_CPUS;
  /* A counter that leaves a mode out runs faster in some programs than in others. */
  const struct perf_event_attr *attr = &sampler->mechanism.sampled.items->attr;
  int kind = sampler->mechanism.kind;
  bool measures_time = kind == TARE_BY_TIMER || kind == TARE_BY_IBS ||
                       (period_limits_of(&sampler->sampling).has_echo && !attr->exclude_kernel &&
                        !attr->exclude_user);
  return options->pid && !(options->flags & TARE_SAMPLE_PER_THREAD) && is_modest && measures_time &&
         rings_may_be_on_cpus();
}

static void choose_streams(struct tare_sampler *sampler,
                           const struct tare_sampler_options *options) {
  struct streams *streams = &sampler->streams;
  struct budget_control *control = &sampler->control;
  bool inherit = options->pid || options->flags & (SAMPLE_INHERITED | TARE_SAMPLE_ALL);
  const struct tare_probes *probes = options->probes ? &sampler->probes : NULL;
  streams->is_for_machine = options->flags & TARE_SAMPLE_ALL && !options->cgroup;
  streams->on_cpus = control->model.on_cpus = suits_whole_cpus(sampler, options);
  sampler->first_change = (struct stream_change){
      .setting = streams_choose(streams, &sampler->mechanism, probes, !inherit),
      .inherit = inherit,
      .on_exec = options->flags & TARE_SAMPLE_ON_EXEC,
      .is_first = true};
  sampler->awaits_exec = streams->on_cpus && sampler->first_change.on_exec;
  sampler->sampling.streams = streams->described;
  sampler->sampling.stream_count = streams->count;
  if (!options->batch)
    sampler->sampling.batched_rate =
        (uint64_t)((double)sampler->mechanism.batch_capacity * 1e9 / LEAST_FILLING_NS);
  control->model.limits = period_limits_of(&sampler->sampling);
  control->budget = options->budget;
  /* A larger budget is then for requests, as other programs pay for samples too. */
  if (streams->on_cpus && (probes || options->cgroup))
    control->most_for_samples = MOST_BUDGET_ON_CPUS;
  control->needs_switches = sampler->mechanism.kind == TARE_BY_BATCHED_PEBS || probes;
  control->has_seen_marks = sampler->waits.has_probes = probes;
  sampler_update_shares(sampler);
}

static void choose_periods(struct tare_sampler *sampler,
                           const struct tare_sampler_options *options) {
  struct tare_sampling *sampling = &sampler->sampling;
  uint64_t step = sampler->control.model.limits.step, least = sampling->least_period;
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
    sampling->period = budget_first_period(&sampler->control);
  if (options->period && sampling->period != options->period)
    sink_note(&sampler->sink,
              "A period of %" PRIu64 " was asked for, and %" PRIu64
              " is the nearest that the %s takes.",
              options->period, sampling->period,
              sampling->mechanism == TARE_BY_TIMER ? "timer" : "hardware");
  uint64_t *periods = sampler->first_change.setting.periods;
  periods[PART_SAMPLES] = options->rate ? sampling->rate : sampling->period;
  periods[PART_FAULTS] *= FIRST_FAULT_PERIOD;
  periods[PART_USER_STATE] *= first_user_state_period(sampling, &sampler->control.model.costs);
  sampler->control.user_state_period = periods[PART_USER_STATE];
  /* Most programs have no requests, and need not pay for it. */
  if (!sampler->family.only_thread && !(sampling->flags & TARE_SAMPLE_TAG) && !options->probes)
    periods[PART_USER_STATE] = 0;
  if (!options->probes) periods[PART_WAITS] = periods[PART_WAKERS] = 0;
  /* Processes that join a cgroup or start elsewhere on the machine would not inherit it. */
  if (sampler->family.find_members) periods[PART_TOTAL] = 0;
  sampler->control.model.has_user_state = periods[PART_USER_STATE];
  sampler->control.max_rate = (double)sampling->max_rate;
  sampler->periods_are_new = true;
  sampler->sink.totals.period = sampling->period;
}

double sampler_sample_bytes(const struct tare_sampler *sampler) {
  enum { BASIC_SAMPLE_BYTES = 64, LONG_SAMPLE_BYTES = 256 };
  bool is_long = sampler->sampling.flags & (TARE_SAMPLE_CALL_CHAIN | TARE_SAMPLE_REGISTERS);
  uint64_t stack = sampler->mechanism.sampled.items->attr.sample_stack_user;
  return (double)((is_long ? LONG_SAMPLE_BYTES : BASIC_SAMPLE_BYTES) + stack);
}

/* With a budget, the recorder is woken when about a millisecond has been spent, so that it soon
 * learns of a sudden rise in the rate. 0 stands for half the ring. */
static uint64_t alarm_watermark(const struct tare_sampler *sampler, uint64_t ring_bytes) {
  double bytes =
      1e6 / larger(sampler->control.model.costs.alpha, 1) * sampler_sample_bytes(sampler);
  return sampler->sampling.budget > 0 && bytes < (double)ring_bytes / 2
             ? (uint64_t)larger(bytes, 16384)
             : 0;
}

/* A batch reaches its ring all at once. */
static uint64_t wanted_ring_bytes(const struct tare_sampler *sampler, uint64_t asked) {
  uint64_t bytes = asked ? asked : DEFAULT_RING_BYTES, least = 1;
  double samples = larger((double)sampler->mechanism.batch_capacity, 4);
  while ((double)least < samples * sampler_sample_bytes(sampler)) least *= 2;
  return bytes > least ? bytes : least;
}

/* By default there is room left for a drain that comes late. */
static void choose_batch(struct tare_sampler *sampler, uint64_t asked) {
  enum { LATENESS = 3 };
  struct tare_sampling *sampling = &sampler->sampling;
  if (sampling->mechanism != TARE_BY_BATCHED_PEBS) {
    if (asked)
      sink_note(&sampler->sink, "The size of a batch is ignored, as there are no batches.");
    return;
  }
  double most = smaller((double)sampler->mechanism.batch_capacity,
                        (double)sampling->ring_bytes / sampler_sample_bytes(sampler));
  sampling->batch = (uint64_t)larger(asked ? smaller((double)asked, most) : most / LATENESS, 1);
  if (asked > sampling->batch)
    sink_note(&sampler->sink,
              "A batch of %" PRIu64 " records was asked for, and %" PRIu64
              " is the most that the kernel's buffers hold.",
              asked, sampling->batch);
}

static int open_events(struct tare_sampler *sampler, const struct tare_sampler_options *options) {
  struct tare_sampling *sampling = &sampler->sampling;
  struct rings *rings = &sampler->streams.rings;
  uint64_t wanted = rings->bytes = wanted_ring_bytes(sampler, options->ring_bytes);
  /* Stacks get more room, where that much may be locked. */
  uint64_t stack_bytes = sampler->mechanism.sampled.items->attr.sample_stack_user;
  if (!options->ring_bytes && STACKS_IN_A_RING * stack_bytes > wanted)
    rings->bytes = STACKS_IN_A_RING * stack_bytes;
  rings->watermark =
      options->watermark_bytes ? options->watermark_bytes : alarm_watermark(sampler, rings->bytes);
  rings->monotonic = !sampler->mechanism.uses_scheduler_clock;
  rings->on_cpus = sampler->streams.on_cpus;
  int error = streams_prepare(&sampler->streams, &sampler->family, sampler->first_change);
  if (error == -ESRCH)
    return fail(error, "there is no process %d. It may have ended.", sampling->pid);
  if (error) return error;
  sampler->collector.epoll = rings->epoll;
  sampling->ring_bytes = rings->bytes;
  sampling->watermark_bytes = rings->watermark;
  if (sampling->ring_bytes <= wanted / 2)
    sink_note(&sampler->sink,
              "Locked memory is short, so each CPU's ring has %" PRIu64 " KiB instead of %" PRIu64
              ". Raise kernel.perf_event_mlock_kb or `ulimit -l`.",
              sampling->ring_bytes >> 10, wanted >> 10);
  choose_batch(sampler, options->batch);
  return 0;
}

/* /proc also answers to a thread's id, but records carry the process's. */
static pid_t process_of(pid_t thread) {
  char path[48], status[1024];
  snprintf(path, sizeof path, "/proc/%d/status", thread);
  const char *line =
      sys_read_file(path, status, sizeof status) > 0 ? strstr(status, "\nTgid:") : NULL;
  return line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : thread;
}

/* The threads of a program that is running already tell how often they switch. */
static void foresee_switches(struct tare_sampler *sampler) {
  enum { TELLING_NS = 50000000 };
  struct setting *setting = &sampler->first_change.setting, all = *setting;
  if (!sampler->streams.on_cpus || sampler->first_change.on_exec || sampler->sampling.budget <= 0)
    return;
  family_threads(&sampler->family, NULL);
  struct thread_sums sums = family_thread_sums(&sampler->family);
  if (sums.cpu_ns < TELLING_NS) return;
  budget_expect_switches(&sampler->control, (double)sums.switches / (double)sums.cpu_ns, setting);
  sampler_note_closed_streams(sampler, all, *setting);
}

static int choose_family(struct tare_sampler *sampler, const struct tare_sampler_options *options) {
  struct family *family = &sampler->family;
  if (options->flags & TARE_SAMPLE_ALL) return system_wide_choose(family, options->cgroup);
  sampler->sampling.pid = options->pid ? process_of((pid_t)options->pid) : sampler->owner;
  int error = family_add(family, sampler->sampling.pid);
  for (uint64_t i = 0; i < options->more_pid_count && !error; i++)
    error = family_add(family, process_of((pid_t)options->more_pids[i]));
  /* Events on the others would open all the same. */
  for (uint64_t i = 0; options->more_pid_count && i <= options->more_pid_count && !error; i++) {
    pid_t pid = (pid_t)(i ? options->more_pids[i - 1] : options->pid);
    if (kill(pid, 0) < 0 && errno == ESRCH)
      error = fail(-ESRCH, "there is no process %d. It may have ended.", pid);
  }
  return error;
}

static int check_rights(const struct tare_sampler_options *options) {
  bool is_system_wide = options->flags & TARE_SAMPLE_ALL;
  if ((options->pid || is_system_wide) && !proc_has_our_ids())
    return fail(-ENOENT,
                "cannot follow a process, as /proc is missing or is that of another pid namespace. "
                "Mount this namespace's own, as `unshare --mount-proc` does.");
  if (is_system_wide && !rings_may_be_on_cpus())
    return fail(-EACCES,
                "cannot sample %s, as this user may not sample whole CPUs. That takes root, "
                "CAP_PERFMON, or kernel.perf_event_paranoid at 0.",
                options->cgroup ? "a cgroup" : "every process");
  return 0;
}

static int fill(struct tare_sampler *sampler, const struct tare_sampler_options *options,
                calibrator *calibrate) {
  sampler->owner = getpid();
  sampler->streams.rings.epoll = -1;
  sampler->usual_wait_ns = sampler->wait_ns = FIRST_WAIT_NS;
  sampler->mark_capacity = options->mark_capacity;
  sampler->sink.totals = (struct tare_sample_totals){
      .size = sizeof sampler->sink.totals, .events = TARE_MISSING, .spent = NAN};
  sampler->collector = (struct collector){.family = &sampler->family,
                                          .timeline = &sampler->timeline,
                                          .sink = &sampler->sink,
                                          .epoll = -1,
                                          .defers_usage = true};
  sampler->waits.sink = &sampler->sink;
  sampler->sink.long_requests.is_kept = options->flags & TARE_SAMPLE_WAITS && !options->probes;
  if (!options->pid && !(options->flags & TARE_SAMPLE_ALL))
    sampler->family.only_thread = host_thread_id();
  int error = check_rights(options);
  if (!error && options->probes)
    error = sized_copy_in(&sampler->probes, sizeof sampler->probes, options->probes, "tare_probes");
  if (!error) error = request_events_choose(&sampler->collector.events, options);
  if (!error) error = mechanism_choose(&sampler->mechanism, options, &sampler->sink);
  if (error) return error;
  sampler_describe(&sampler->mechanism, &sampler->sampling);
  sampler->sampling.request_events = sampler->collector.events.names;
  error = choose_family(sampler, options);
  if (!error) error = find_costs(sampler, options, calibrate);
  if (error) return error;
  choose_streams(sampler, options);
  if (options->budget > 0)
    sampler->collector.usage_spacing_ns =
        (uint64_t)(larger(sampler->control.model.costs.usage_ns, LEAST_USAGE_NS) /
                   (USAGE_SHARE * options->budget));
  choose_periods(sampler, options);
  foresee_switches(sampler);
  return open_events(sampler, options);
}

int sampler_open(struct tare_sampler **result, const struct tare_sampler_options *options,
                 calibrator *calibrate) {
  struct tare_sampler *sampler = calloc(1, sizeof *sampler);
  if (!sampler) return fail_no_memory();
  int error = fill(sampler, options, calibrate);
  if (error)
    tare_sampler_close(sampler);
  else
    *result = sampler;
  return error;
}

static int check_state(const struct tare_sampler *sampler, enum sampler_state wanted,
                       const char *mistake) {
  if (!sampler) return fail(-EINVAL, "the sampler is NULL. Open one with tare_sampler_open().");
  if (sampler->owner != getpid())
    return fail(-EPERM, "this sampler belongs to the process before a fork. Open a new one.");
  return sampler->state == wanted ? 0 : fail(-EINVAL, "%s", mistake);
}

int tare_sampler_start(struct tare_sampler *sampler) {
  int error = check_state(sampler, SAMPLER_OPEN, "a sampler starts only once. Open a new one.");
  if (error) return error;
  bool on_exec = sampler->sampling.flags & TARE_SAMPLE_ON_EXEC;
  timeline_update(&sampler->timeline, NULL);
  sampler->start_ns = sampler->periods_since_ns = sampler->last_span.time = sampler->timeline.ns;
  sampler->next_tidying_ns = sampler->start_ns + FIRST_TIDYING_NS;
  if (sampler->family.only_thread)
    host_thread_switches(sampler->family.only_thread, &sampler->last_span.own_switches);
  error = streams_commit(&sampler->streams, sampler->first_change);
  if (error) {
    streams_disable(&sampler->streams);
    return error;
  }
  /* Only now is it certain that every later child has a record. */
  if (sampler->streams.on_cpus && !on_exec) family_threads(&sampler->family, NULL);
  if (!sampler->streams.setting.periods[PART_TOTAL]) sampler_start_clocks(sampler);
  if (sampler->sampling.flags & TARE_SAMPLE_MARKS)
    collector_start(&sampler->collector, on_exec, sampler->mark_capacity);
  sampler_update_shares(sampler);
  const struct stream *begins = streams_find(&sampler->streams, PART_BEGINS);
  if (begins && begins->described.on_cpus && !sampler->streams.is_for_machine)
    sink_note(&sampler->sink,
              "Before Linux 6.12, probes go into every process that runs their file. The budget "
              "pays for those hits too.");
  sampler->own_cpu_ns = thread_cpu_ns();
  sampler->state = SAMPLER_RUNNING;
  sampler_choose_wait(sampler);
  return 0;
}

int tare_sampler_stop(struct tare_sampler *sampler) {
  int error = check_state(sampler, SAMPLER_RUNNING, "the sampler is not running.");
  if (error) return error;
  collector_stop(&sampler->collector);
  error = streams_disable(&sampler->streams);
  sampler->stop_ns = ticks_clock_ns();
  streams_take_probes_out(&sampler->streams);
  sampler->state = SAMPLER_STOPPED;
  return error;
}

int64_t tare_sampler_wait_ns(const struct tare_sampler *sampler) {
  return sampler ? (int64_t)sampler->wait_ns : fail(-EINVAL, "the sampler is NULL.");
}

int tare_sampler_wait_ms(const struct tare_sampler *sampler) {
  int64_t ns = tare_sampler_wait_ns(sampler);
  return (int)(ns < 0 ? ns : ns < 1000000 ? 1 : ns / 1000000);
}

int tare_sampler_descriptors(const struct tare_sampler *sampler, int *descriptors, int capacity) {
  if (!sampler) return fail(-EINVAL, "the sampler is NULL.");
  if (descriptors && capacity > 0) *descriptors = sampler->streams.rings.epoll;
  return 1;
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
  /* A forked child must not end its parent's recording. */
  bool is_owner = sampler->owner == getpid();
  if (is_owner) collector_stop(&sampler->collector);
  collector_free(&sampler->collector);
  waits_clear(&sampler->waits);
  streams_free(&sampler->streams, is_owner);
  family_free(&sampler->family);
  mechanism_free(&sampler->mechanism);
  sink_free(&sampler->sink);
  free(sampler);
}
