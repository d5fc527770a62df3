#include "once.h"

#include <papi.h>
#include <pthread.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

/* Any other state is the id of the process in which a thread is at work. */
enum { UNDONE = 0, DONE = -1 };

enum { WAIT_NS = 100000 };

static int run_or_wait(struct once *once, int (*work)(void)) {
  pid_t own = getpid(), state;
  while ((state = __atomic_load_n(&once->state, __ATOMIC_ACQUIRE)) != DONE) {
    if (state == own) {
      nanosleep(&(struct timespec){.tv_nsec = WAIT_NS}, NULL);
    } else if (__atomic_compare_exchange_n(&once->state, &state, own, false, __ATOMIC_ACQUIRE,
                                           __ATOMIC_RELAXED)) {
      int error = work();
      __atomic_store_n(&once->state, error ? UNDONE : DONE, __ATOMIC_RELEASE);
      return error;
    }
  }
  return PAPI_OK;
}

int once_run(struct once *once, int (*work)(void)) {
  if (__atomic_load_n(&once->state, __ATOMIC_ACQUIRE) == DONE) return PAPI_OK;
  int cancelling; /* a thread that was cancelled in the work would keep the others waiting */
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
  int error = run_or_wait(once, work);
  pthread_setcancelstate(cancelling, NULL);
  return error;
}
