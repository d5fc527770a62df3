/* The one set that a thread has without asking, for the rate and counter-array calls. */
#ifndef TARE_PAPI_IMPLICIT_H
#define TARE_PAPI_IMPLICIT_H

#include <tare/tare.h>

enum purpose { FOR_ARRAYS, FOR_IPC, FOR_EPC, FOR_RATE, FOR_TOTAL_RATE };

struct instant {
  long long real_ns, process_ns;
};

struct implicit_set {
  struct tare_set *counters;
  enum purpose purpose;
  int count;
  int code; /* the first event's */
  struct instant first, latest;
  long long total;
};

/* The calling thread's running set, or NULL. A forked child has none. */
struct implicit_set *implicit_running(void);

/* Starts one, with the times set to now, once the library is initialized. Returns PAPI_OK or
 * refuses. */
int implicit_start(enum purpose purpose, const int *codes, int count);

/* Adds the counts to `totals` and resets them. Returns PAPI_OK or refuses. */
int implicit_drain(struct implicit_set *set, long long *totals);

void implicit_stop(void);

struct instant instant_now(void);

#endif
