#include "sampling/marks/own_counters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/descriptor_share.h"
#include "sampling/marks/own_usage.h"
#include "support/error.h"
#include "support/text.h"

enum {
  CHECK_SPACING_NS = 200000000,
  /* A reading that takes longer was probably switched out, which cost the program nothing. */
  LONGEST_READING_NS = 50000
};

static const char no_descriptors[] =
    "counters have taken their quarter of the program's descriptors, or few are left. Raise its "
    "`ulimit -n`";

static _Thread_local struct own_counters *thread_counters;

static pthread_key_t exit_key;
static bool has_key;

static struct mark_counting *terms(const struct own_area *own) {
  return &own->area.header->counting;
}

/* The area holds one cause at a time. The recorder makes a note of each new one. */
static void report_failure(const struct own_area *own, const char *cause) {
  struct counting_failure *failure = &terms(own)->failure;
  uint32_t state = FAILURE_NONE;
  if (!__atomic_compare_exchange_n(&failure->state, &state, FAILURE_WRITING, false,
                                   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
    return;
  TEXT_JOIN(failure->cause, cause);
  __atomic_store_n(&failure->state, FAILURE_READY, __ATOMIC_RELEASE);
}

/* ---- What the program pays ---- */

static bool may_enter_kernel(const struct own_area *own) {
  return own_filters_are_harmless(__atomic_load_n(&terms(own)->harmless_filters, __ATOMIC_RELAXED));
}

static uint64_t ticks_in(uint64_t ns) {
  return (ns << TICKS_SHIFT) / (ticks_rate().scaled_ns | 1);
}

static void note_time_since(struct own_counters *counters, uint64_t began) {
  uint64_t ticks = own_area_ticks(counters->own) - began;
  counters->spent_ticks += ticks < counters->longest_reading ? ticks : counters->longest_reading;
}

/* `before` is the thread's usage from just before some work for the counters, which ends here. */
static void report_costs(struct own_counters *counters, const struct own_usage *before) {
  struct own_usage now;
  if (!own_usage_read_unguarded(&now)) return;
  uint64_t ns =
      now.cpu_ns - before->cpu_ns + ticks_to_ns(counters->spent_ticks, ticks_rate().scaled_ns);
  __atomic_fetch_add(&terms(counters->own)->spent_ns, ns, __ATOMIC_RELAXED);
  uint64_t switches = now.waits + now.preemptions;
  if (counters->has_counted)
    __atomic_fetch_add(&terms(counters->own)->switches, switches - counters->switches,
                       __ATOMIC_RELAXED);
  counters->switches = switches;
  counters->spent_ticks = 0;
  counters->has_counted = counters->entry.set != &meter_closed;
}

/* A recorder that has been killed would otherwise be missed only when the ring is full. */
static void check(struct own_counters *counters, const struct mark_ring *ring) {
  struct own_usage usage;
  counters->check_due = own_area_ticks(counters->own) + ticks_in(CHECK_SPACING_NS);
  if (!may_enter_kernel(counters->own) || !own_usage_read_unguarded(&usage)) return;
  bool lags =
      ring->slot && __atomic_load_n(&ring->slot->tail, __ATOMIC_RELAXED) < counters->checked_head;
  if (lags) own_area_end_if_abandoned(counters->own);
  counters->checked_head = ring->head;
  report_costs(counters, &usage);
}

/* ---- Opening and closing ---- */

static void end_thread(void *unused) {
  struct own_counters *counters = thread_counters;
  struct own_usage usage;
  (void)unused;
  if (!counters) return;
  thread_counters = NULL;
  if (counters->ring) {
    counters->ring->counters = NULL;
    ring_release(counters->ring);
  }
  bool is_held = counter_list_hold(&counters->entry);
  bool reports = is_held && counters->has_counted && may_enter_kernel(counters->own) &&
                 own_usage_read_unguarded(&usage);
  counter_list_remove(&counters->entry);
  if (reports) report_costs(counters, &usage);
  free(counters);
}

void own_counters_forget(void) {
  thread_counters = NULL;
  counter_list_forget();
}

static void create_key(void) {
  has_key = pthread_key_create(&exit_key, end_thread) == 0;
}

NEVER_INLINE bool make_counters(struct own_area *own) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_key);
  struct own_counters *counters = has_key ? calloc(1, sizeof *counters) : NULL;
  if (!counters || pthread_setspecific(exit_key, counters) != 0) {
    free(counters);
    report_failure(own, "the program has no memory or no thread-specific key left");
    return false;
  }
  counters->entry.set = &meter_closed;
  counters->own = own;
  __atomic_store_n(&own->has_counted, true, __ATOMIC_RELAXED);
  thread_counters = counters;
  return true;
}

/* A later recorder that rewrites the list meanwhile ignores the counts, by their stamp. */
static struct tare_set *open_set(struct own_counters *counters) {
  char list[MAX_REQUEST_LIST], programs_error[ERROR_TEXT_SIZE];
  struct tare_set *set;
  memcpy(list, terms(counters->own)->list, sizeof list);
  list[sizeof list - 1] = '\0';
  TEXT_JOIN(programs_error, tare_last_error());
  enum descriptor_share earlier = share_restrict(SHARE_OPTIONAL);
  int count = request_set_open(&set, list);
  share_restrict(earlier);
  if (count < 0)
    report_failure(counters->own, count == -EMFILE ? no_descriptors : tare_last_error());
  if (strcmp(programs_error, tare_last_error()) != 0) fail(0, "%s", programs_error);
  if (count < 0 || count > MAX_REQUEST_EVENTS) {
    tare_close(set);
    return &meter_closed;
  }
  counters->count = (uint64_t)count;
  request_set_read(set,
                   counters->starts); /* so that no request counts the page faults of this code */
  return set;
}

/* A thread that fails is listed too, so that it does not try again. */
NEVER_INLINE void open_counters(struct own_counters *counters, uint32_t counting) {
  struct own_usage usage;
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  bool may_open = may_enter_kernel(counters->own) && own_usage_read_unguarded(&usage);
  if (!may_open) report_failure(counters->own, FILTERED_CAUSE);
  counter_list_remove(&counters->entry);
  counter_list_add(counters->own, &counters->entry, counting,
                   may_open ? open_set(counters) : &meter_closed);
  counters->stamp = count_stamp(counting);
  counters->reported = NULL;
  counters->has_counted = false;
  counters->spent_ticks = 0;
  counters->check_due = 0;
  if (counters->entry.set != &meter_closed) {
    counters->check_due = own_area_ticks(counters->own) + ticks_in(CHECK_SPACING_NS);
    counters->longest_reading = ticks_in(LONGEST_READING_NS);
  }
  if (may_open) report_costs(counters, &usage);
  pthread_setcancelstate(cancel_state, NULL);
}

/* ---- The marks ---- */

struct own_counters *own_counters_hold(struct own_area *own, uint32_t counting,
                                       const struct mark_ring *ring, bool opens) {
  if (!thread_counters && !(opens && make_counters(own))) return NULL;
  struct own_counters *counters = thread_counters;
  while (!counter_list_hold(&counters->entry)) counter_list_remove(&counters->entry);
  if (opens && counters->entry.counting != counting) open_counters(counters, counting);
  struct tare_set *set = counters->entry.set;
  if (counters->entry.counting != counting || set == &meter_closed) {
    counter_list_release(&counters->entry);
    return NULL;
  }
  if (!opens) return counters;
  uint64_t began = own_area_ticks(counters->own);
  /* Slots may be stale, and a refresh is better spent before the request's time begins. */
  if (meter_is_open(set)) tare_reset(set);
  note_time_since(counters, began);
  if (began >= counters->check_due) check(counters, ring);
  return counters;
}

void own_counters_begin(struct own_counters *counters, struct mark_ring *ring) {
  ring->counters = counters, counters->ring = ring;
  memset(counters->starts, 0, sizeof counters->starts);
  /* Or the request would count the page fault of a kind's entries. */
  if (ring->slot)
    (void)*(volatile uint64_t *)&ring->slot->entries[(ring->head + KIND_ENTRIES) & ring->mask].id;
  uint64_t began = own_area_ticks(counters->own);
  counters->has_start = tare_reset(counters->entry.set) == 0;
  counters->fast_recording = counters->has_start && counters->own->ticks_are_cycles
                                 ? ring->recording
                                 : THREADS_HAVE_COUNTERS;
  note_time_since(counters, began);
  counter_list_release(&counters->entry);
}

void own_counters_end(struct own_counters *counters, struct mark_ring *ring, uint64_t ticks) {
  int64_t values[MAX_REQUEST_EVENTS];
  const char *cause = request_set_read(counters->entry.set, values);
  if (cause && cause != counters->reported)
    report_failure(counters->own, counters->reported = cause);
  if (counters->has_start && ring_reserve(ring, counters->count + 1))
    for (size_t i = 0; i < counters->count; i++)
      ring_append_extra(
          ring, counters->stamp,
          (uint64_t)values[i] - (values[i] == TARE_MISSING ? 0 : (uint64_t)counters->starts[i]));
  note_time_since(counters, ticks);
  counter_list_release(&counters->entry);
}
