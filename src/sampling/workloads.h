/* Small operations that programs do, such as a switch or a page fault. They are timed on the
 * calling thread, with and without a recording, to see what recording adds. */
#ifndef TARE_SAMPLING_WORKLOADS_H
#define TARE_SAMPLING_WORKLOADS_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <tare/sample.h>

#include "sampling/marks/own_area.h"

enum workload {
  WORKLOAD_SWITCH,        /* out, to a partner on the same CPU, and back in */
  WORKLOAD_TASK,          /* a thread starts and ends */
  WORKLOAD_FIRST_REQUEST, /* of a new thread */
  WORKLOAD_MARK_RING,     /* mapping one, where no ended thread has left one */
  WORKLOAD_MARK_SEARCH,   /* a process looks for its recorder's area */
  WORKLOAD_FILE_MAPPING,
  WORKLOAD_MEMORY_MAPPING,
  WORKLOAD_FAULT,
  WORKLOAD_MARK,
  WORKLOAD_USAGE,
  WORKLOAD_COUNT
};

struct workloads {
  pthread_t partner;
  sem_t ping, pong;
  bool is_over;
  int file;
  struct own_area marks;
  uint64_t request_ns; /* of this batch's first requests */
};

/* Pins the calling thread to its CPU, and changes its policy. Returns 0, or a negative errno with
 * nothing to end. */
int workloads_begin(struct workloads *workloads);
void workloads_end(struct workloads *workloads);

struct workload_time {
  double ns, switches; /* for one */
};

/* Times several batches and takes one of the faster ones, so other programs on the CPU do not
 * disturb it. The sampler, if there is one, is drained between batches. */
struct workload_time workload_time(struct workloads *workloads, enum workload workload,
                                   struct tare_sampler *sampler);

#endif
