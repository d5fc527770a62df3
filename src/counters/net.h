/* Sets with TARE_NET, whose values leave out the calls on the set.
 *
 * Such a set never opens its gate. Each call takes one boundary read as it begins and another as it
 * ends. The baseline then moves on by the counts between the two, however much work the call did.
 *
 * That still leaves the return from one call and the entry to the next. Their cost is called the
 * price. A rehearsal measures it, and the baseline moves on by that too.
 *
 * All this is done to the counters. Formulas are worked out afterwards, from the tared counts. */
#ifndef TARE_COUNTERS_NET_H
#define TARE_COUNTERS_NET_H

#include "counters/boundary_read.h"
#include "counters/set.h"

/* Each call that gives values has its own entry, and so its own price. NET_BEGIN stands for the
 * calls that only begin a count. */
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

struct price {
  int64_t of_call[NET_PRICED_CALLS];
  bool is_known;
};

struct net {
  struct counter_set *set;
  struct boundary_read arrival, departure;
  bool is_in_call;
  struct measurements
      *measurements; /* of each counter, if this stands in for the set in a rehearsal */

  enum net_call call;
  bool is_working, has_arrival, has_departure, has_snapshot;
  uint64_t *marks; /* for each counter, the count from which the latest call is to be skipped */
  struct price *prices;
  uint64_t priced_modes;
};

/* For a set whose snapshots have been allocated. Returns 0 or fail(). */
int net_open(struct counter_set *set);

static inline bool is_net(const struct tare_set *hot) {
  return hot && loan_of(hot)->net;
}

/* Takes a call's snapshot back to its first boundary read, and updates the baseline. */
void net_take_snapshot(struct counter_set *set, uint64_t *snapshot);

/* Gives what a start and a stop add to a counter, if that is known yet. */
bool net_price(const struct counter_set *set, unsigned counter, int64_t *price);

/* Prices the counters that are counting now. The calls go to a stand-in: a handle on which they
 * take their boundary reads of the set, and do nothing else. */
void net_rehearse(struct net *net);

/* These decide what a boundary read costs. */
static inline uint64_t net_modes_of(const struct counter_set *set) {
  uint64_t modes = 1;
  for (unsigned g = 0; g < set->group_count; g++) modes = modes * 3 + set->groups[g].mode;
  return modes;
}

static inline void net_skip_to(struct net *net, unsigned counter, uint64_t count) {
  net->set->base[net->set->counters[counter].word] += count - net->marks[counter];
  net->marks[counter] = count;
}

#endif
