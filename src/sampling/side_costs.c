/* Measures what a recording costs apart from its samples: switches, fault samples and marks. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "kernel/ticks.h"
#include "sampling/calibration.h"
#include "sampling/fit.h"
#include "sampling/sampler.h"
#include "support/arithmetic.h"
#include "support/error.h"

enum { BATCHES = 15, ROUND_TRIPS = 24, BATCH_PAGES = 64, BATCH_REQUESTS = 32, MOST_ATTEMPTS = 5 };

/* The timer is then often the CPU's next, as it is in a recording, which makes switches dearer. */
#define TYPICAL_SAMPLE_NS 5e5

struct side_study {
  struct tare_sampler_options options;
  struct tare_costs *costs;
  sem_t ping, pong;
  bool is_over;
  int error;
  char message[ERROR_TEXT_SIZE];
};

static void take(sem_t *semaphore) {
  while (sem_wait(semaphore) < 0) {
  }
}

static void *answer(void *context) {
  struct side_study *study = context;
  for (take(&study->ping); !study->is_over; take(&study->ping)) sem_post(&study->pong);
  return NULL;
}

static double time_switches(struct side_study *study) {
  uint64_t start = ticks_clock_ns();
  for (int i = 0; i < ROUND_TRIPS; i++) {
    sem_post(&study->ping);
    take(&study->pong);
  }
  return (double)(ticks_clock_ns() - start) / ROUND_TRIPS;
}

static double time_faults(struct side_study *study) {
  (void)study;
  return time_page_faults(BATCH_PAGES) / BATCH_PAGES;
}

static double time_marks(struct side_study *study) {
  (void)study;
  uint64_t start = ticks_clock_ns();
  for (uint64_t id = 0; id < BATCH_REQUESTS; id++) {
    tare_request_begin(id);
    tare_request_end();
  }
  return (double)(ticks_clock_ns() - start) / (2 * BATCH_REQUESTS);
}

static double typical(double (*measure)(struct side_study *), struct side_study *study,
                      struct tare_sampler *sampler) {
  double times[BATCHES];
  for (int batch = 0; batch < BATCHES; batch++) {
    times[batch] = measure(study);
    if (sampler) tare_sampler_drain(sampler, NULL, NULL);
  }
  median_of(times, BATCHES);
  return times[BATCHES / 3];
}

/* Sets the periods, and gives what that adds to a fault that took `*before`. */
static double added_to_fault(struct side_study *study, struct tare_sampler *sampler,
                             uint64_t fault_period, double *before) {
  if (!study->error)
    study->error = sampler_set_periods(sampler, (struct periods){INT32_MAX, fault_period});
  double added = larger(typical(time_faults, study, sampler) - *before, 0);
  *before += added;
  return added;
}

static int measure_all(struct side_study *study) {
  struct tare_costs *costs = study->costs;
  struct tare_sampler *sampler;
  double plain_switch = typical(time_switches, study, NULL),
         plain_fault = typical(time_faults, study, NULL);
  study->options.period = (uint64_t)larger(TYPICAL_SAMPLE_NS * costs->event_rate, 1000);
  study->options.flags |= TARE_SAMPLE_SWITCHES | TARE_SAMPLE_FAULTS | TARE_SAMPLE_MARKS;
  int error = sampler_open(&sampler, &study->options, false);
  if (error) return error;
  error = tare_sampler_start(sampler);

  if (!error) {
    costs->switch_ns = larger(typical(time_switches, study, sampler) - plain_switch, 0);
    double counting = added_to_fault(study, sampler, 0, &plain_fault);
    if (strcmp(study->options.event, "page-faults") == 0) costs->event_count_ns = counting;
    costs->fault_count_ns = added_to_fault(study, sampler, INT32_MAX, &plain_fault);
    costs->fault_ns = added_to_fault(study, sampler, 1, &plain_fault);
    costs->mark_ns = typical(time_marks, study, sampler);
  }
  tare_sampler_close(sampler);
  return error ? error : study->error;
}

/* Neither can be free. A zero comes of a disturbed baseline, and would be kept and charged. */
static int measure_until_plausible(struct side_study *study) {
  int error = measure_all(study);
  for (int attempt = 1; attempt < MOST_ATTEMPTS && !error; attempt++) {
    if (study->costs->fault_ns > 0 && study->costs->switch_ns > 0) break;
    error = measure_all(study);
  }
  return error;
}

/* Runs on a thread of its own, so that the caller's affinity and open request are left alone. Its
 * partner shares its CPU, which makes each round trip a switch out and back in. */
static void *run_study(void *context) {
  struct side_study *study = context;
  cpu_set_t here;
  pthread_t partner;
  CPU_ZERO(&here);
  CPU_SET((size_t)sched_getcpu(), &here);
  sched_setaffinity(0, sizeof here, &here);
  study->error = -pthread_create(&partner, NULL, answer, study);
  if (study->error) return NULL;
  study->error = measure_until_plausible(study);
  snprintf(study->message, sizeof study->message, "%s", tare_last_error());
  study->is_over = true;
  sem_post(&study->ping);
  pthread_join(partner, NULL);
  return NULL;
}

int measure_side_costs(struct tare_sampler_options options, struct tare_costs *costs) {
  struct side_study study = {.options = options, .costs = costs};
  sigset_t all, before;
  pthread_t thread;
  sem_init(&study.ping, 0, 0);
  sem_init(&study.pong, 0, 0);
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = -pthread_create(&thread, NULL, run_study, &study);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (!error) pthread_join(thread, NULL);
  if (!error) error = study.error;
  sem_destroy(&study.ping);
  sem_destroy(&study.pong);
  return error ? fail(error, "cannot calibrate: %s",
                      study.message[0] ? study.message : "no thread could start.")
               : 0;
}
