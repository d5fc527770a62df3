#include "counters/net_bracket.h"

#include "counters/access.h"
#include "counters/measurements.h"

static void measure_between_calls(const struct net *stand_in) {
  const struct counter_set *set = stand_in->set;
  for (unsigned c = 0; c < set->counter_count; c++) {
    uint64_t from, to;
    if (boundary_read_count(set, &stand_in->departure, c, &from) &&
        boundary_read_count(set, &stand_in->arrival, c, &to) &&
        boundary_read_saw_counting(set, &stand_in->departure, c, stand_in->arrival.words))
      measurements_add(&stand_in->measurements[c], (int64_t)(to - from));
  }
}

/* A count below zero was given as zero. Carrying it over keeps a total of many from running high.
 * The baseline before the accumulate is in `scratch`. */
static void carry_shortfalls(struct counter_set *set) {
  for (unsigned c = 0; c < set->counter_count; c++) {
    unsigned word = set->counters[c].word;
    if ((int64_t)(set->scratch[word] - set->base[word]) > 0) set->base[word] = set->scratch[word];
  }
}

/* The rehearsal is skipped at once, as it is long, and the last boundary read may fail. */
static void update_prices(struct net *net) {
  struct counter_set *set = net->set;
  for (int tries = 0; tries < 2 && net->priced_modes != net_modes_of(set); tries++) {
    net_rehearse(net);
    if (access_snapshot(set, set->scratch) < 0) return;
    for (unsigned c = 0; c < set->counter_count; c++)
      net_skip_to(net, c, set->scratch[set->counters[c].word]);
  }
}

/* Returns whether the call is to end with a boundary read. */
NEVER_INLINE bool perform(struct tare_set *hot, void *output, size_t size, enum net_call call,
                          set_work *work, int *result) {
  struct net *net = loan_of(hot)->net;
  *result = 0;
  if (net->measurements) {
    if (call != NET_BEGIN) measure_between_calls(net);
    return true;
  }
  net->call = call;
  net->has_arrival = hot->state == SET_RUNNING;
  net->has_snapshot = false;
  net->is_working = true;
  *result = work(hot, output, size);
  net->is_working = false;
  struct counter_set *set = net->set;
  if (!net->has_snapshot || hot->state != SET_RUNNING || !access_enter(set)) return false;
  if (call == NET_ACCUMULATE && *result >= 0) carry_shortfalls(set);
  update_prices(net);
  access_leave(set);
  return net->has_departure = true;
}

/* A signal handler that has interrupted a call may only look. */
NEVER_INLINE int work_as_observer(struct tare_set *hot, void *output, size_t size, set_work *work) {
  uintptr_t gate = hot->gate;
  SHARED_STORE(hot->gate, GATE_BUSY);
  int result = work(hot, output, size);
  SHARED_STORE(hot->gate, gate);
  return result;
}

int net_bracket(struct tare_set *hot, void *output, size_t size, enum net_call call,
                set_work *work) {
  struct net *net = loan_of(hot)->net;
  if (!LIKELY(set_is_callers(net->set))) return work(hot, output, size);
  if (!LIKELY(!net->is_in_call)) return work_as_observer(hot, output, size, work);
  net->is_in_call = true;
  signal_fence();
  if (hot->state == SET_RUNNING) boundary_read_arriving(net->set, &net->arrival);
  int result;
  if (perform(hot, output, size, call, work, &result))
    boundary_read_departing(net->set, &net->departure);
  signal_fence();
  net->is_in_call = false;
  return result;
}
