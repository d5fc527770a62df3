/* Small things that programs do, timed on the calling thread, to see what recording adds to them.
 */
#ifndef TARE_SAMPLING_CHORES_H
#define TARE_SAMPLING_CHORES_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <tare/sample.h>

#include "sampling/own_area.h"

enum chore {
  CHORE_SWITCH,        /* out, to a partner on the same CPU, and back in */
  CHORE_TASK,          /* a thread starts and ends */
  CHORE_FIRST_REQUEST, /* of a new thread */
  CHORE_MARK_RING,     /* mapping one, where no ended thread has left one */
  CHORE_MARK_SEARCH,   /* a process looks for its recorder's area */
  CHORE_FILE_MAPPING,
  CHORE_MEMORY_MAPPING,
  CHORE_FAULT,
  CHORE_MARK,
  CHORE_USAGE,
  CHORE_COUNT
};

struct chores {
  pthread_t partner;
  sem_t ping, pong;
  bool is_over;
  int file;
  struct own_area marks;
  uint64_t request_ns; /* of this batch's first requests */
};

/* Pins the calling thread to its CPU, and changes its policy. Returns 0, or a negative errno with
 * nothing to end. */
int chores_begin(struct chores *chores);
void chores_end(struct chores *chores);

struct chore_time {
  double ns, switches; /* for one */
};

/* A quick batch's time, which other programs on the CPU do not lengthen. The sampler, if there is
 * one, is drained between batches. */
struct chore_time chore_time(struct chores *chores, enum chore chore, struct tare_sampler *sampler);

#endif
