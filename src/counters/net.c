#include "counters/net.h"

#include <string.h>

#include "counters/access.h"
#include "counters/boundary_read.h"
#include "counters/samples.h"
#include "support/error.h"

struct price {
  int64_t of_call[NET_PRICED_CALLS];
  bool is_known;
};

struct net {
  struct counter_set *set;
  struct boundary_read arrival, departure;
  bool is_in_call;
  struct samples *samples; /* of each counter, if this stands in for the set in a rehearsal */

  enum net_call call;
  bool is_working, has_arrival, has_departure, has_snapshot;
  uint64_t *marks; /* for each counter, the count from which the latest call is to be skipped */
  struct price *prices;
  uint64_t priced_modes;
};

static struct net *net_of(const struct counter_set *set) {
  return loan_of(hot_of(set))->net;
}

/* Touched now, or the set would count its own page faults. */
static void *take_touched(struct counter_set *set, size_t count, size_t size) {
  void *memory = arena_take(&set->events.names->arena, (count + 1) * size);
  if (memory) explicit_bzero(memory, (count + 1) * size);
  return memory;
}

static bool allocate_boundary_read(struct counter_set *set, struct boundary_read *boundary_read) {
  boundary_read->from_pages =
      take_touched(set, set->counter_count, sizeof *boundary_read->from_pages);
  boundary_read->words = take_touched(set, set->word_count, sizeof *boundary_read->words);
  return boundary_read->from_pages && boundary_read->words;
}

int net_open(struct counter_set *set) {
  struct net *net = take_touched(set, 0, sizeof *net);
  if (!net) return fail_no_memory();
  net->set = set;
  net->marks = take_touched(set, set->counter_count, sizeof *net->marks);
  net->prices = take_touched(set, set->counter_count, sizeof *net->prices);
  if (!net->marks || !net->prices || !allocate_boundary_read(set, &net->arrival) ||
      !allocate_boundary_read(set, &net->departure))
    return fail_no_memory();
  loan_of(hot_of(set))->net = net;
  return 0;
}

bool net_price(const struct counter_set *set, unsigned counter, int64_t *price) {
  const struct price *prices = &net_of(set)->prices[counter];
  *price = SHARED_LOAD(prices->of_call[NET_STOP]) + SHARED_LOAD(set->counters[counter].overhead);
  return SHARED_LOAD(prices->is_known);
}

/* These decide what a boundary read costs. */
static uint64_t modes_of(const struct counter_set *set) {
  uint64_t modes = 1;
  for (unsigned g = 0; g < set->group_count; g++) modes = modes * 3 + set->groups[g].mode;
  return modes;
}

static void sample_gap(const struct net *understudy) {
  const struct counter_set *set = understudy->set;
  for (unsigned c = 0; c < set->counter_count; c++) {
    uint64_t from, to;
    if (boundary_read_count(set, &understudy->departure, c, &from) &&
        boundary_read_count(set, &understudy->arrival, c, &to) &&
        boundary_read_saw_counting(set, &understudy->departure, c, understudy->arrival.words))
      samples_add(&understudy->samples[c], (int64_t)(to - from));
  }
}

/* Called as a program calls them, since the call's own instructions count too. The asm keeps the
 * last from being a tail call. */
#define REHEARSAL(name, ...)                                                       \
  static __attribute__((noinline)) void name(struct tare_set *set, void *output) { \
    tare_start(set);                                                               \
    __VA_ARGS__;                                                                   \
    __asm__ volatile("" : : "g"(output));                                          \
  }
REHEARSAL(rehearse_read, tare_read(set, output))
REHEARSAL(rehearse_stop, tare_stop(set, output))
REHEARSAL(rehearse_stop_without_values, tare_stop(set, NULL))
REHEARSAL(rehearse_accumulate, tare_accumulate(set, output))
REHEARSAL(rehearse_details, tare_details(set, output, sizeof(struct tare_detail)))
REHEARSAL(rehearse_lap, tare_lap(set, output, sizeof(struct tare_detail)))

static void (*const rehearsals[NET_PRICED_CALLS])(struct tare_set *, void *) = {
    rehearse_read,       rehearse_stop,    rehearse_stop_without_values,
    rehearse_accumulate, rehearse_details, rehearse_lap};

/* Prices the counters that are counting now. The calls go to an understudy: a handle on which they
 * take their boundary reads of the set, and do nothing else. */
NEVER_INLINE void rehearse(struct net *net) {
  const struct counter_set *set = net->set;
  unsigned count = set->counter_count, prices_found[count + 1];
  int64_t from_pages[2][count + 1];
  uint64_t words[2][set->word_count];
  struct samples samples[count + 1];
  struct net understudy = {.set = net->set,
                           .arrival = {from_pages[0], words[0]},
                           .departure = {from_pages[1], words[1]},
                           .samples = samples};
  size_t size = sizeof(struct loan) + sizeof(struct tare_set);
  struct loan *loan = __builtin_alloca_with_align(size, CHAR_BIT * TARE_SLOTS_OFFSET);
  struct tare_set *hot = (struct tare_set *)(loan + 1);
  memset(loan, 0, size);
  memset(words, 0, sizeof words);
  memset(prices_found, 0, sizeof prices_found);
  loan->net = &understudy;
  hot->state = SET_RUNNING;
  for (int call = 0; call < NET_PRICED_CALLS; call++) {
    memset(samples, 0, sizeof samples);
    for (int round = 0; round <= KEPT_SAMPLES; round++) rehearsals[call](hot, words);
    for (unsigned c = 0; c < count; c++) {
      if (!samples_suffice(&samples[c])) continue;
      SHARED_STORE(net->prices[c].of_call[call], samples_typical(&samples[c]));
      prices_found[c]++;
    }
  }
  net->priced_modes = modes_of(set);
  for (unsigned c = 0; c < count; c++) {
    const struct pmu *pmu = group_of(set, c)->pmu;
    if (prices_found[c] == NET_PRICED_CALLS)
      SHARED_STORE(net->prices[c].is_known, true);
    else if (pmu->kind == PMU_SOFTWARE) /* a context switch came in the middle */
      net->priced_modes = 0;
  }
}

static void skip_to(struct net *net, unsigned counter, uint64_t count) {
  net->set->base[net->set->counters[counter].word] += count - net->marks[counter];
  net->marks[counter] = count;
}

/* An event that takes turns, or is on another type of core, is priced when it is first seen. */
static void charge_for_gap(struct net *net, const uint64_t *snapshot) {
  struct counter_set *set = net->set;
  bool has_rehearsed = false;
  for (unsigned c = 0; c < set->counter_count; c++) {
    if (!boundary_read_saw_counting(set, &net->arrival, c, snapshot)) continue;
    if (!net->prices[c].is_known && !has_rehearsed) {
      rehearse(net);
      has_rehearsed = true;
    }
    set->base[set->counters[c].word] +=
        (uint64_t)(net->prices[c].of_call[net->call] + set->counters[c].overhead);
  }
}

void net_take_snapshot(struct counter_set *set, uint64_t *snapshot) {
  struct net *net = net_of(set);
  if (!net->is_working) return;
  if (net->has_arrival && net->call != NET_BEGIN) charge_for_gap(net, snapshot);
  for (unsigned c = 0; c < set->counter_count; c++) {
    uint64_t count, *word = &snapshot[set->counters[c].word];
    if (net->has_departure && boundary_read_count(set, &net->departure, c, &count))
      skip_to(net, c, count);
    if (net->has_arrival && boundary_read_count(set, &net->arrival, c, &count)) *word = count;
    net->marks[c] = *word;
  }
  net->has_arrival = net->has_departure = false;
  net->has_snapshot = true;
  loan_of(hot_of(set))->reads += set->cache.has_every_group; /* a fault ring is paying its way */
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
  for (int tries = 0; tries < 2 && net->priced_modes != modes_of(set); tries++) {
    rehearse(net);
    if (access_snapshot(set, set->scratch) < 0) return;
    for (unsigned c = 0; c < set->counter_count; c++)
      skip_to(net, c, set->scratch[set->counters[c].word]);
  }
}

/* Returns whether the call is to end with a boundary read. */
NEVER_INLINE bool perform(struct tare_set *hot, void *output, size_t size, enum net_call call,
                          set_work *work, int *result) {
  struct net *net = loan_of(hot)->net;
  *result = 0;
  if (net->samples) {
    if (call != NET_BEGIN) sample_gap(net);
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
NEVER_INLINE int work_as_visitor(struct tare_set *hot, void *output, size_t size, set_work *work) {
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
  if (!LIKELY(!net->is_in_call)) return work_as_visitor(hot, output, size, work);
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
