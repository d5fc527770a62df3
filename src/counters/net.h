/* Sets with TARE_NET, whose values leave out the calls on the set.
 *
 * Such a set never opens its gate. Each call takes a boundary read of the counts first and another
 * last, and the baseline skips what lies between them, however much work that was. What remains is
 * the way out of one call and the way into the next. That has a price, which a rehearsal finds, and
 * the baseline skips it too. So it is the counters that are tared, and formulas follow. */
#ifndef TARE_COUNTERS_NET_H
#define TARE_COUNTERS_NET_H

#include "counters/set.h"

/* The calls that give values, each with its own way in, and then those that only begin a count. */
enum net_call {
  NET_READ,
  NET_STOP,
  NET_STOP_WITHOUT_VALUES,
  NET_ACCUMULATE,
  NET_DETAILS,
  NET_LAP,
  NET_PRICED_CALLS,
  NET_BEGIN = NET_PRICED_CALLS
};

/* What a call does on any set. */
typedef int set_work(struct tare_set *hot, void *output, size_t size);

/* For a set whose snapshots have been allocated. Returns 0 or fail(). */
int net_open(struct counter_set *set);

int net_bracket(struct tare_set *hot, void *output, size_t size, enum net_call call,
                set_work *work);

static inline bool is_net(const struct tare_set *hot) {
  return hot && loan_of(hot)->net;
}

/* Make it a tail call all the way up, so that all calls have one way out. */
ALWAYS_INLINE int call_on_set(struct tare_set *hot, enum net_call call, set_work *work,
                              void *output, size_t size) {
  return is_net(hot) ? net_bracket(hot, output, size, call, work) : work(hot, output, size);
}

/* Takes a call's snapshot back to its first boundary read, and updates the baseline. */
void net_take_snapshot(struct counter_set *set, uint64_t *snapshot);

/* Gives what a start and a stop add to a counter, if that is known yet. */
bool net_price(const struct counter_set *set, unsigned counter, int64_t *price);

#endif
