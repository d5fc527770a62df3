#include "counters/overflow.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "counters/group.h"
#include "kernel/ring.h"
#include "kernel/signals.h"
#include "support/error.h"

enum { RING_BYTES = 8192 }; /* 512 overflows, which wait here only while the signal is blocked */

struct armed_counter {
  struct counter *counter;
  unsigned reach; /* the counters, from that one on, that a pause of it stops */
  struct ring ring;
  int fd;
  unsigned value;
  bool paused; /* by the kernel, at present */
  uint64_t missed;
};

/* The signal handler walks a list of these with no lock, so they are used again but never freed. */
struct overflow {
  struct overflow *next;
  bool taken;
  uintptr_t owner; /* the counted thread's identity, while the set is armed */
  unsigned running_handlers;
  unsigned closings;
  struct counter_set *set;
  tare_overflow_handler handler;
  void *data;
  struct armed_counter *armed_counters;
  unsigned armed_count;
};

static struct overflow *overflows;

static void mark_paused(const struct armed_counter *armed) {
  for (unsigned i = 0; i < armed->reach; i++) SHARED_STORE(armed->counter[i].was_paused, true);
}

/* Takes records up to the next overflow's, and gives its address. False if `head` comes first. */
static bool take_overflow(struct armed_counter *armed, uint64_t head, uint64_t *address) {
  for (struct record_start record; ring_take(&armed->ring, head, &record);) {
    struct perf_event_header header = record.header;
    if (header.type == PERF_RECORD_LOST) armed->missed += record.words[1];
    if (header.type == PERF_RECORD_UNTHROTTLE) armed->paused = false;
    if (header.type == PERF_RECORD_THROTTLE) {
      armed->paused = true;
      mark_paused(armed);
    }
    bool in_user_mode = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    *address = in_user_mode ? record.words[0] : 0;
    if (header.type == PERF_RECORD_SAMPLE) return true;
  }
  return false;
}

static void deliver(struct overflow *overflow, void *context) {
  unsigned closings = overflow->closings;
  for (unsigned i = 0; i < overflow->armed_count; i++) {
    struct armed_counter *armed = &overflow->armed_counters[i];
    /* Overflows that the handler itself causes wait for the next signal. */
    uint64_t head = ring_head(&armed->ring), address;
    while (take_overflow(armed, head, &address)) {
      struct tare_overflow event = {.size = sizeof event,
                                    .set = hot_of(overflow->set),
                                    .index = armed->value,
                                    .address = address ? address : signal_address(context),
                                    .missed = armed->missed,
                                    .context = context,
                                    .data = overflow->data};
      armed->missed = 0;
      overflow->handler(&event);
      if (SHARED_LOAD(overflow->closings) != closings) return; /* the handler closed the set */
    }
  }
}

static void on_signal(void *context) {
  struct overflow *overflow = __atomic_load_n(&overflows, __ATOMIC_ACQUIRE);
  for (; overflow; overflow = overflow->next) {
    if (SHARED_LOAD(overflow->owner) != thread_identity()) continue;
    __atomic_add_fetch(&overflow->running_handlers, 1, __ATOMIC_SEQ_CST);
    /* A forked child, or a later thread, can have the counted thread's identity. */
    if (__atomic_load_n(&overflow->owner, __ATOMIC_SEQ_CST) == thread_identity() &&
        set_is_callers(overflow->set) && state_of(overflow->set) != SET_FORKED)
      deliver(overflow, context);
    __atomic_sub_fetch(&overflow->running_handlers, 1, __ATOMIC_RELEASE);
  }
}

static int check_options(const struct counter_set *set,
                         const struct tare_overflow_options *options) {
  if (!options->handler || !options->periods)
    return fail(-EINVAL, "overflow needs a handler, and a period for each event.");
  if (options->period_count != set->events.count)
    return fail(-EINVAL, "there are %zu periods for %zu events. Give one for each, 0 for no calls.",
                options->period_count, set->events.count);
  if (set->options.scope != TARE_SCOPE_THREAD)
    return fail(-EINVAL, "overflow calls run on the counted thread. Use TARE_SCOPE_THREAD.");
  return 0;
}

static struct overflow *take_free_overflow(void) {
  struct overflow *overflow = __atomic_load_n(&overflows, __ATOMIC_ACQUIRE);
  for (; overflow; overflow = overflow->next)
    if (!__atomic_exchange_n(&overflow->taken, true, __ATOMIC_ACQUIRE)) return overflow;
  overflow = calloc(1, sizeof *overflow);
  if (!overflow) return NULL;
  overflow->taken = true;
  while (!__atomic_compare_exchange_n(&overflows, &overflow->next, overflow, true, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED)) {
  }
  return overflow;
}

int overflow_prepare(struct counter_set *set, const struct tare_overflow_options *options) {
  int error = check_options(set, options);
  if (error) return error;
  for (size_t v = 0; v < set->events.count; v++) {
    struct event *event = &set->events.events[v];
    if (options->periods[v] > INT64_MAX)
      return fail(-EINVAL, "the period of \"%.200s\" is negative or too long.", event->name);
    for (size_t i = 0; i < event->encoding_count && options->periods[v]; i++) {
      struct encoding *encoding = &event->encodings[i];
      struct perf_event_attr *attr = &encoding->attr;
      if (event->is_formula || encoding->is_topdown || encoding->pmu->kind == PMU_WALL_CLOCK)
        return fail(-EINVAL,
                    "\"%.200s\" is worked out, not counted, so it cannot overflow. Give the period "
                    "to a plain event.",
                    event->name);
#ifdef ARCH_X86_64
      /* The kernel would make it 2, or for branches turn to a trace that has no counter. */
      if (encoding->pmu->kind == PMU_CORE && options->periods[v] == 1)
        return fail(-EINVAL,
                    "this CPU cannot interrupt at every one of \"%.200s\". Give a longer "
                    "period.",
                    event->name);
#endif
      attr->sample_period = options->periods[v];
      attr->sample_type = PERF_SAMPLE_IP;
      attr->wakeup_events = 1;
    }
  }
  set->options.flags |= TARE_NO_PARKING;
  set->overflow = take_free_overflow();
  return set->overflow ? 0 : fail_no_memory();
}

static int arm_counter(struct counter_set *set, unsigned value, struct counter *counter) {
  const struct group *group = &set->groups[counter->group];
  struct armed_counter *armed = &set->overflow->armed_counters[set->overflow->armed_count++];
  *armed = (struct armed_counter){counter, .reach = counter == group->counters ? group->size : 1,
                                  .fd = group->fds[counter - group->counters], .value = value};
  /* An event has one mapping, so the ring's first page takes the place of the lone one. */
  bool had_page = counter->page;
  user_page_unmap(counter->page);
  counter->page = NULL;
  counter->armed = true;
  int error = ring_map(&armed->ring, armed->fd, RING_BYTES);
  if (error) return error;
  if (had_page) counter->page = armed->ring.page;
  /* Touched now, or the set would count these page faults. */
  armed->ring.page->data_tail = 0;
  for (size_t at = 0; at < armed->ring.size; at += 4096)
    (void)((volatile unsigned char *)armed->ring.data)[at];
  error = signal_on_overflow(armed->fd, on_signal);
  return error ? fail(error, "cannot have the kernel signal overflows of \"%.200s\": %s.",
                      set->values[value].event->name, strerror(-error))
               : 0;
}

/* Since Linux 6.16 a pause stops the whole group, and is told only in the leader's ring. */
static int arm_leaders(struct counter_set *set) {
  int error = 0;
  for (unsigned i = 0; i < set->overflow->armed_count && !error; i++) {
    const struct armed_counter *armed = &set->overflow->armed_counters[i];
    struct counter *leader = set->groups[armed->counter->group].counters;
    if (!leader->armed) error = arm_counter(set, armed->value, leader);
  }
  return error;
}

int overflow_arm(struct counter_set *set, const struct tare_overflow_options *options) {
  struct overflow *overflow = set->overflow;
  overflow->set = set;
  overflow->handler = options->handler;
  overflow->data = options->data;
  overflow->armed_count = 0;
  overflow->armed_counters = calloc(set->counter_count + 1, sizeof *overflow->armed_counters);
  if (!overflow->armed_counters) return fail_no_memory();
  for (unsigned v = 0; v < set->value_count; v++) {
    const struct event *event = set->values[v].event;
    if (!options->periods[v]) continue;
    if (event->error)
      return fail(event->error, "cannot count \"%.200s\": %s.", event->name, event->cause);
    for (size_t i = 0; i < event->encoding_count; i++) {
      unsigned counter = set->values[v].counters[i];
      int error = counter == NO_COUNTER ? 0 : arm_counter(set, v, &set->counters[counter]);
      if (error) return error;
    }
  }
  int error = arm_leaders(set);
  if (error) return error;
  __atomic_store_n(&overflow->owner, thread_identity(), __ATOMIC_RELEASE);
  return 0;
}

void overflow_restart_periods(const struct counter_set *set) {
  for (unsigned i = 0; i < set->overflow->armed_count; i++) {
    struct armed_counter *armed = &set->overflow->armed_counters[i];
    const __u64 *period = &armed->counter->attr.sample_period;
    if (*period) sys_perf_ioctl(armed->fd, PERF_EVENT_IOC_PERIOD, (uintptr_t)period);
    armed->paused = false; /* enabling ends a pause */
  }
}

void overflow_forget_pauses(const struct counter_set *set) {
  for (unsigned c = 0; c < set->counter_count; c++)
    SHARED_STORE(set->counters[c].was_paused, false);
  for (unsigned i = 0; i < set->overflow->armed_count; i++)
    if (set->overflow->armed_counters[i].paused) mark_paused(&set->overflow->armed_counters[i]);
}

void overflow_close(struct counter_set *set) {
  struct overflow *overflow = set->overflow;
  bool forked = state_of(set) == SET_FORKED; /* then the rings and the threads are gone */
  uintptr_t owner = __atomic_exchange_n(&overflow->owner, 0, __ATOMIC_SEQ_CST);
  for (unsigned round = 0; !forked && owner != thread_identity() &&
                           __atomic_load_n(&overflow->running_handlers, __ATOMIC_SEQ_CST);
       round++)
    lock_back_off(round);
  SHARED_STORE(overflow->closings, overflow->closings + 1);
  for (unsigned i = 0; i < overflow->armed_count && !forked; i++)
    ring_unmap(&overflow->armed_counters[i].ring);
  free(overflow->armed_counters);
  overflow->armed_counters = NULL;
  overflow->armed_count = 0;
  __atomic_store_n(&overflow->taken, false, __ATOMIC_RELEASE);
}
