/* Joins switches, the stacks taken at them and wake-ups into the waits of requests.
 *
 * Most waits are between requests, or short, and their stacks are dropped without being unwound.
 * Marks are read after the rings, so a wait is held until the drain knows what it was part of. */
#ifndef TARE_SAMPLING_WAITS_H
#define TARE_SAMPLING_WAITS_H

#include "sampling/cpu_history.h"
#include "sampling/thread_states.h"

enum { THREAD_NAME_SIZE = 64, THREAD_NAMES_KEPT = 64 };

struct ended_wait {
  struct tare_wait wait;
  struct off_cpu off_cpu;
};

struct thread_name {
  pid_t tid;
  uint64_t read_at;
  char text[THREAD_NAME_SIZE];
};

struct waits {
  struct sink *sink;
  bool has_probes; /* their hits come in order with the switches, so no wait need be held */
  struct thread_states threads;
  struct cpu_history cpu_history;
  struct ended_wait *held;
  size_t held_count, held_capacity;
  struct thread_name names[THREAD_NAMES_KEPT];
};

/* These take the program's records, in order of time. */
void waits_take_switch(struct waits *waits, const struct tare_record *record);
void waits_take_stack(struct waits *waits, const struct tare_sample *sample);

struct wake_up {
  pid_t woken;
  bool by_interrupt, by_program;
};

void waits_take_waker(struct waits *waits, const struct tare_sample *sample,
                      struct wake_up wake_up);

/* Call it before the record of an exit or an exec is given, after which no stack can be unwound. */
void waits_take_departure(struct waits *waits, const struct tare_record *record);

/* Once the marks have been read up to `until`, gives the held waits that were in requests. */
void waits_settle(struct waits *waits, uint64_t until);

/* Switches are missing, so no thread's present wait is known. */
void waits_break(struct waits *waits);

/* Gives what is held, and frees all. It can be used again. */
void waits_clear(struct waits *waits);

#endif
