#include "counters/net.h"

#include <string.h>

#include "counters/measurements.h"
#include "support/error.h"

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

__attribute__((noinline)) void net_rehearse(struct net *net) {
  const struct counter_set *set = net->set;
  unsigned count = set->counter_count, prices_found[count + 1];
  int64_t from_pages[2][count + 1];
  uint64_t words[2][set->word_count];
  struct measurements measurements[count + 1];
  struct net stand_in = {.set = net->set,
                         .arrival = {from_pages[0], words[0]},
                         .departure = {from_pages[1], words[1]},
                         .measurements = measurements};
  size_t size = sizeof(struct loan) + sizeof(struct tare_set);
  struct loan *loan = __builtin_alloca_with_align(size, CHAR_BIT * TARE_SLOTS_OFFSET);
  struct tare_set *hot = (struct tare_set *)(loan + 1);
  memset(loan, 0, size);
  memset(words, 0, sizeof words);
  memset(prices_found, 0, sizeof prices_found);
  loan->net = &stand_in;
  hot->state = SET_RUNNING;
  for (int call = 0; call < NET_PRICED_CALLS; call++) {
    memset(measurements, 0, sizeof measurements);
    for (int round = 0; round <= KEPT_MEASUREMENTS; round++) rehearsals[call](hot, words);
    for (unsigned c = 0; c < count; c++) {
      if (!measurements_suffice(&measurements[c])) continue;
      SHARED_STORE(net->prices[c].of_call[call], measurements_typical(&measurements[c]));
      prices_found[c]++;
    }
  }
  net->priced_modes = net_modes_of(set);
  for (unsigned c = 0; c < count; c++) {
    const struct pmu *pmu = group_of(set, c)->pmu;
    if (prices_found[c] == NET_PRICED_CALLS)
      SHARED_STORE(net->prices[c].is_known, true);
    else if (pmu->kind == PMU_SOFTWARE) /* a context switch came in the middle */
      net->priced_modes = 0;
  }
}

/* An event that takes turns, or is on another type of core, is priced when it is first seen. */
static void charge_between_calls(struct net *net, const uint64_t *snapshot) {
  struct counter_set *set = net->set;
  bool has_rehearsed = false;
  for (unsigned c = 0; c < set->counter_count; c++) {
    if (!boundary_read_saw_counting(set, &net->arrival, c, snapshot)) continue;
    if (!net->prices[c].is_known && !has_rehearsed) {
      net_rehearse(net);
      has_rehearsed = true;
    }
    set->base[set->counters[c].word] +=
        (uint64_t)(net->prices[c].of_call[net->call] + set->counters[c].overhead);
  }
}

void net_take_snapshot(struct counter_set *set, uint64_t *snapshot) {
  struct net *net = net_of(set);
  if (!net->is_working) return;
  if (net->has_arrival && net->call != NET_BEGIN) charge_between_calls(net, snapshot);
  for (unsigned c = 0; c < set->counter_count; c++) {
    uint64_t count, *word = &snapshot[set->counters[c].word];
    if (net->has_departure && boundary_read_count(set, &net->departure, c, &count))
      net_skip_to(net, c, count);
    if (net->has_arrival && boundary_read_count(set, &net->arrival, c, &count)) *word = count;
    net->marks[c] = *word;
  }
  net->has_arrival = net->has_departure = false;
  net->has_snapshot = true;
  loan_of(hot_of(set))->reads += set->cache.has_every_group; /* a fault ring is paying its way */
}
