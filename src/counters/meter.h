/* A meter is a running set as regions use it. Regions use nothing else of src/counters.
 *
 * There are two ways to note a moment. A reading is a tick and the slots' counts. It is cheap, but
 * is valid only until the next snapshot is taken. A snapshot also has the enabled and running
 * times, and stays valid.
 *
 * Only the counted thread uses these calls, and never from a signal handler. */
#ifndef TARE_COUNTERS_METER_H
#define TARE_COUNTERS_METER_H

#include "counters/form.h"
#include "counters/slots.h"

/* Values are whole numbers, so a fractional one such as an energy is given in millionths. */
enum { PARTS_OF_A_UNIT = 1000000 };

/* Stands for a set that could not be opened. It is never open, and takes no other call. */
extern struct tare_set meter_closed __attribute__((visibility("hidden")));

/* Opens a set of nothing but elapsed time, whatever the environment says. Returns 0 or fail(). */
int meter_open_clock(struct tare_set **hot);

/* As tare_open(). A ratio or a rate does not add up over calls, so it is a value that cannot be
 * counted. The counts that it needs follow the list's own values. */
int meter_open(struct tare_set **hot, const char *events, const struct tare_options *options);

/* Whether the value is such a metric. Its cause is then its formula, of other values' names. */
bool meter_is_metric(const struct tare_set *hot, unsigned value);

/* For a set that has not been started. Takes out the values that cannot be counted, and returns how
 * many are left, or fail(). */
int meter_drop_missing(struct tare_set *hot);

bool meter_is_fractional(const struct tare_set *hot, unsigned value);
bool meter_is_of_some_types(const struct tare_set *hot, unsigned value); /* of core, not all */
bool meter_is_machine_wide(const struct tare_set *hot, unsigned value);
size_t meter_reading_words(const struct tare_set *hot);
size_t meter_snapshot_words(const struct tare_set *hot);

static inline bool meter_came_through_fork(const struct tare_set *hot) {
  return hot->state == SET_FORKED;
}

/* Takes a reading, if the set has only hardware counters that are its values as they are. */
ALWAYS_INLINE bool meter_read_inline(const struct tare_set *hot, int64_t *reading) {
#ifdef TARE_HAS_USER_READ
  if (!LIKELY(gate_key(hot) == GATE_INLINE && tick_is_inline(hot))) return false;
  reading[0] = (int64_t)arch_cycles();
  return tare_slots_read(hot, reading + 1);
#else
  (void)hot, (void)reading;
  return false;
#endif
}

/* Whether the calling thread may try to take a reading. */
ALWAYS_INLINE bool meter_is_open(const struct tare_set *hot) {
  uintptr_t key = gate_key(hot);
  return LIKELY(key == GATE_FORMED) || key == GATE_INLINE;
}

/* The least that it takes to read an open meter. With REACH_SOFTWARE, the meter is direct. */
ALWAYS_INLINE enum reach meter_reach(const struct tare_set *hot) {
  if (loan_of(hot)->is_direct) return REACH_SOFTWARE;
  return loan_of(hot)->is_mixed ? REACH_ANY : REACH_HARDWARE;
}

/* Takes a reading of an open meter. False if it takes a snapshot. */
ALWAYS_INLINE bool meter_read(struct tare_set *hot, enum reach reach, int64_t *reading) {
  return slots_read(hot, reach == REACH_ANY ? loan_of(hot)->slots : hot->slots, reach, true,
                    reading + 1, (uint64_t *)reading);
}

/* The next five are for when a reading has just been taken. */

/* Whether the counts of a reading are the values themselves. */
static inline bool meter_is_direct(const struct tare_set *hot) {
  return loan_of(hot)->is_direct;
}

/* Whether some values are not being counted, as their events wait for a turn on the counters. */
static inline bool meter_waits(const struct tare_set *hot) {
  return loan_of(hot)->waits;
}

/* Gives the values between two readings. Those that wait are void, and a difference may be below
 * zero. False if it takes snapshots to tell them. The first gives up sooner than the second. */
ALWAYS_INLINE bool meter_values_quickly(const struct tare_set *hot, const int64_t *from,
                                        const int64_t *to, int64_t *values) {
  return form_apply_sums(&set_of(hot)->form, from + 1, to + 1, values);
}

bool meter_values(const struct tare_set *hot, const int64_t *from, const int64_t *to,
                  int64_t *values);

uint64_t meter_ns(const struct tare_set *hot, int64_t ticks);

/* Point to the copies of a page's lock that the slots and the cache keep. Where there is no such
 * copy, they point to an unused word. */
struct meter_locks {
  uint32_t *lent, *cached;
};

/* Has the effect of a context switch on the next reading. */
ALWAYS_INLINE void meter_pretend_switch(struct meter_locks locks) {
  *locks.lent -= 2;
  *locks.cached -= 2;
}

/* Takes a snapshot. If that fails, the snapshot reads as "not counted". `waiting` gets a mask for
 * each value: all ones if it waits in the readings that follow, and otherwise zero. */
struct meter_locks meter_snapshot(struct tare_set *hot, uint64_t *snapshot, int64_t *waiting,
                                  uint32_t *unused);

/* Whether meter_snapshot() also asked the kernel about a break, as it may after a context switch.
 * The calibration does not measure that work, so the caller must leave it out of the counts. */
static inline bool meter_has_looked_for_break(const struct tare_set *hot) {
  return set_of(hot)->breaks.has_asked;
}

/* A reading of an open meter, straight after the snapshot that gave `locks`, which may be good for
 * only this one. */
ALWAYS_INLINE bool meter_read_after_snapshot(struct tare_set *hot, struct meter_locks locks,
                                             int64_t *reading) {
  *locks.lent += 2;
  bool is_good = meter_read(hot, REACH_ANY, reading);
  *locks.lent -= 2;
  return is_good;
}

/* Turns a reading that still holds into a snapshot. */
void meter_snapshot_of(const struct tare_set *hot, const int64_t *reading, uint64_t *snapshot);

/* Moves a snapshot on by what was counted between two others. */
void meter_skip(const struct tare_set *hot, const uint64_t *from, const uint64_t *to,
                uint64_t *snapshot);

/* One value between two snapshots, without its path. */
struct tare_detail meter_detail(const struct tare_set *hot, unsigned value, const uint64_t *from,
                                const uint64_t *to);

/* Turns every later reading away. Any thread may call this one. */
void meter_shut(struct tare_set *hot);

/* The rest is for measuring what marks cost. */

/* Two threads' sets of the same events cost the same if these are equal, just after a snapshot. */
struct meter_kind {
  bool takes_readings; /* or will, once it has been read often */
  unsigned core_type;
};

struct meter_kind meter_kind(const struct tare_set *hot);

/* How many turns it takes for each group to have the counters once. */
unsigned meter_turns(const struct tare_set *hot);

/* Keeps the groups of one turn on the counters, or lets all take turns again. A snapshot must
 * follow. */
enum { METER_EVERY_TURN = -1 };
void meter_hold_turn(struct tare_set *hot, int turn);

/* Keeps the readings so far from making the thread's page faults dearer. */
void meter_forget_readings(struct tare_set *hot);

struct meter_locks meter_locks(struct tare_set *hot, uint32_t *unused);

#endif
