/* Joins switches, the stacks taken at them and wake-ups into the waits of requests.
 *
 * Most waits are between requests, or short, and their stacks are dropped without being unwound.
 * Marks are read after the rings, so a wait is held until the drain knows what it was part of. */
#ifndef TARE_SAMPLING_WAITS_H
#define TARE_SAMPLING_WAITS_H

#include "sampling/followed.h"
#include "sampling/turns.h"

enum { LEAST_WAIT_NS = 100000, THREAD_NAME_SIZE = 64, THREAD_NAMES_KEPT = 64 };

struct ended_wait {
  struct tare_wait wait;
  struct absence absence;
};

struct long_request {
  pid_t tid;
  uint64_t start, end;
};

struct thread_name {
  pid_t tid;
  uint64_t read_at;
  char text[THREAD_NAME_SIZE];
};

struct waits {
  struct sink *sink;
  bool has_probes; /* their hits come in order with the switches, so no wait need be held */
  struct followed_threads threads;
  struct turns turns;
  struct ended_wait *held;
  size_t held_count, held_capacity;
  struct long_request *requests; /* ended, but with waits that may be yet to come */
  size_t request_count, request_capacity;
  pid_t *exits;
  size_t exit_count, exit_capacity;
  struct thread_name names[THREAD_NAMES_KEPT];
  /* While marks are listened to. */
  tare_record_visitor visit;
  void *context;
  struct followed *last_marked;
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

/* Between these two, the marks that go to the sink are seen on their way. The second gives the held
 * waits of requests, and forgets what ended before `until`. */
void waits_listen_to_marks(struct waits *waits);
void waits_settle(struct waits *waits, uint64_t until);

/* Switches are missing, so no thread's present wait is known. */
void waits_break(struct waits *waits);

/* Gives what is held, and frees all. It can be used again. */
void waits_clear(struct waits *waits);

#endif
