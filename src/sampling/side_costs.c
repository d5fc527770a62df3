/* Measures what a recording costs apart from its samples. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "sampling/calibration.h"
#include "sampling/sampler.h"
#include "sampling/workloads.h"
#include "support/arithmetic.h"
#include "support/error.h"

enum { MOST_ATTEMPTS = 4 };

/* At this period the sampling timer is often the CPU's next timer, as in a real recording. That
 * makes switches slower. */
#define TYPICAL_SAMPLE_NS 5e5

/* No price may exceed this multiple of what the workload takes by itself. */
#define MOST_GROWTH 10

/* What the lingering hooks add to a switch is small beside the noise of a real machine. */
#define LEAST_LINGERING 0.01
#define MOST_LINGERING 0.04

/* A thread keeps an empty context from its events, which slows each start of another by 1% to 2%.
 * Starts vary by more than that, so it cannot be measured in a short time. */
#define LEFTOVER_SHARE 0.015

struct side_study {
  struct tare_sampler_options options;
  struct tare_costs *costs;
  struct workloads workloads;
  struct tare_sampler *sampler;
  double plain[WORKLOAD_COUNT];
  bool is_plausible;
  int error;
  char message[ERROR_TEXT_SIZE];
};

static double time_of(struct side_study *study, enum workload workload) {
  return workload_time(&study->workloads, workload, study->sampler).ns;
}

static double bounded(struct side_study *study, double price, enum workload workload) {
  double most = MOST_GROWTH * study->plain[workload];
  study->is_plausible &= price <= most;
  return smaller(larger(price, 0), most);
}

static double added_to(struct side_study *study, enum workload workload) {
  return bounded(study, time_of(study, workload) - study->plain[workload], workload);
}

/* A recording charges the starting thread's switches by themselves. */
static double added_to_task(struct side_study *study, double switch_ns) {
  struct workload_time time = workload_time(&study->workloads, WORKLOAD_TASK, study->sampler);
  return bounded(study, time.ns - study->plain[WORKLOAD_TASK] - time.switches * switch_ns,
                 WORKLOAD_TASK);
}

static void set_period(struct side_study *study, enum cost_part role, uint64_t period) {
  struct setting setting = study->sampler->streams.setting;
  setting.periods[role] = period;
  tare_sampler_drain(study->sampler, NULL, NULL);
  if (!study->error) study->error = sampler_change(study->sampler, setting);
}

static void measure_faults(struct side_study *study) {
  struct tare_costs *costs = study->costs;
  set_period(study, PART_SAMPLES, INT32_MAX);
  set_period(study, PART_FAULTS, 0);
  double counting = added_to(study, WORKLOAD_FAULT);
  if (strcmp(study->options.event, "page-faults") == 0) costs->event_count_ns = counting;
  set_period(study, PART_FAULTS, INT32_MAX);
  costs->fault_count_ns = larger(added_to(study, WORKLOAD_FAULT) - counting, 0);
  set_period(study, PART_FAULTS, 1);
  costs->fault_ns = larger(added_to(study, WORKLOAD_FAULT) - counting - costs->fault_count_ns, 0);
  /* A zero comes of a disturbed baseline. */
  study->is_plausible &= costs->fault_ns > 0;
}

static void measure_marks(struct side_study *study) {
  struct tare_costs *costs = study->costs;
  costs->mark_ns = larger(time_of(study, WORKLOAD_MARK) - study->plain[WORKLOAD_MARK], 1);
  double request = time_of(study, WORKLOAD_FIRST_REQUEST) - study->plain[WORKLOAD_FIRST_REQUEST];
  costs->first_mark_ns = bounded(study, request - 2 * costs->mark_ns, WORKLOAD_TASK);
  costs->mark_ring_ns = study->plain[WORKLOAD_MARK_RING];
  costs->mark_search_ns = study->plain[WORKLOAD_MARK_SEARCH];
  costs->usage_ns = study->plain[WORKLOAD_USAGE];
}

static void measure_waits(struct side_study *study) {
  if (!streams_find(&study->sampler->streams, PART_WAITS)) return;
  struct tare_costs *costs = study->costs;
  double without = added_to(study, WORKLOAD_SWITCH);
  set_period(study, PART_WAITS, INT32_MAX);
  costs->carry_ns =
      smaller(larger(added_to(study, WORKLOAD_SWITCH) - without, without / 50), without / 3);
  set_period(study, PART_WAITS, 1);
  costs->wait_ns = larger(added_to(study, WORKLOAD_SWITCH) - without - costs->carry_ns, 0);
  study->is_plausible &= costs->wait_ns > 0;
  set_period(study, PART_WAITS, 0);
}

static void measure_shared(struct side_study *study) {
  struct tare_costs *costs = study->costs;
  costs->file_mapping_ns = added_to(study, WORKLOAD_FILE_MAPPING);
  costs->memory_mapping_ns = added_to(study, WORKLOAD_MEMORY_MAPPING);
  measure_waits(study);
  measure_faults(study);
  measure_marks(study);
}

static void measure_on_threads(struct side_study *study) {
  struct tare_costs *costs = study->costs;
  costs->switch_ns = added_to(study, WORKLOAD_SWITCH);
  costs->task_ns = added_to_task(study, costs->switch_ns);
  study->is_plausible &= costs->switch_ns > 0;
  measure_shared(study);
}

/* Here the partner's switch has records too. */
static void measure_on_cpus(struct side_study *study) {
  struct tare_costs *costs = study->costs;
  double both = added_to(study, WORKLOAD_SWITCH), task = added_to_task(study, 0);
  set_period(study, PART_TOTAL, 0);
  costs->cpu_switch_ns = added_to(study, WORKLOAD_SWITCH) / 2;
  costs->total_switch_ns = larger(both - 2 * costs->cpu_switch_ns, 0);
  struct workload_time counted = workload_time(&study->workloads, WORKLOAD_TASK, study->sampler);
  costs->total_task_ns = larger(task - larger(counted.ns - study->plain[WORKLOAD_TASK], 0) -
                                    counted.switches * costs->total_switch_ns,
                                0);
  set_period(study, PART_SWITCHES, 0);
  costs->cpu_task_ns = added_to_task(study, 0);
  if (study->sampler->mechanism.needs_whole_cpus) measure_shared(study);
}

static void with_sampler(struct side_study *study, uint64_t flags,
                         void (*measure)(struct side_study *)) {
  struct tare_sampler_options options = study->options;
  options.flags |= flags;
  if (!study->error) study->error = sampler_open(&study->sampler, &options, NULL);
  if (!study->error) study->error = tare_sampler_start(study->sampler);
  if (!study->error) measure(study);
  if (study->error && !study->message[0])
    snprintf(study->message, sizeof study->message, "%s", tare_last_error());
  tare_sampler_close(study->sampler);
  study->sampler = NULL;
}

static void measure_threads_unless_impossible(struct side_study *study) {
  if (!study->sampler->streams.on_cpus) measure_on_threads(study);
}

static void measure_open_costs(struct side_study *study) {
  const uint64_t all = SAMPLE_INHERITED | TARE_SAMPLE_SWITCHES | TARE_SAMPLE_FAULTS |
                       TARE_SAMPLE_MARKS | TARE_SAMPLE_MAPPINGS | TARE_SAMPLE_WAITS;
  study->is_plausible = true;
  for (enum workload workload = 0; workload < WORKLOAD_COUNT; workload++)
    study->plain[workload] = time_of(study, workload);
  with_sampler(study, all, measure_threads_unless_impossible);
  if (rings_may_be_on_cpus()) with_sampler(study, all | SAMPLE_ON_CPUS, measure_on_cpus);
}

static double quickest_switch(struct side_study *study) {
  return smaller(time_of(study, WORKLOAD_SWITCH), time_of(study, WORKLOAD_SWITCH));
}

/* Measures what the kernel's hooks add to a switch after events are closed. The baseline was taken
 * just after closing some, so both of its switches included the hooks. They cost more in a thread
 * that has had events, as this one now has. */
static void measure_lingering(struct side_study *study) {
  struct tare_costs *costs = study->costs;
  double plain = study->plain[WORKLOAD_SWITCH], just_closed = quickest_switch(study);
  struct timespec rest = {LINGERING_SECONDS, 150000000};
  while (nanosleep(&rest, &rest) < 0) {
  }
  double bare = quickest_switch(study), most = MOST_LINGERING * smaller(plain, bare);
  double hooks = smaller(larger(plain - bare, 0) / 2, most);
  costs->after_switch_ns =
      smaller(larger(just_closed - bare - hooks, LEAST_LINGERING * bare), most);
  costs->after_task_ns = LEFTOVER_SHARE * study->plain[WORKLOAD_TASK];
  if (costs->switch_ns > 0) costs->switch_ns += hooks;
  if (rings_may_be_on_cpus()) costs->cpu_switch_ns += hooks;
}

/* Runs on a thread of its own, so that the caller's affinity and open request are left alone. */
static void *run_study(void *context) {
  struct side_study *study = context;
  /* The kernel copies no more of a stack than there is. */
  volatile char depth[study->options.stack_bytes + 1];
  for (size_t i = 0; i < sizeof depth; i++) depth[i] = 0;
  study->error = workloads_begin(&study->workloads);
  if (study->error) return NULL;
  for (int attempt = 0; attempt < MOST_ATTEMPTS && !study->error && !study->is_plausible; attempt++)
    measure_open_costs(study);
  if (!study->error) measure_lingering(study);
  workloads_end(&study->workloads);
  return NULL;
}

int measure_side_costs(struct tare_sampler_options options, struct tare_costs *costs) {
  struct side_study study = {.options = options, .costs = costs};
  study.options.period = (uint64_t)larger(TYPICAL_SAMPLE_NS * costs->event_rate, 1000);
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = -pthread_create(&thread, NULL, run_study, &study);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (!error) pthread_join(thread, NULL);
  if (!error) error = study.error;
  if (error)
    return fail(error, "cannot calibrate: %s",
                study.message[0] ? study.message : "no thread could start.");
  if (study.is_plausible) return 0;
  fail(-EAGAIN, "the calibration is not kept, as the machine was too busy for it to be right.");
  return TARE_COSTS_NOT_KEPT;
}
