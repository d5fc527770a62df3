#include "sets/energy_counters.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <tare/tare.h>
#include <time.h>

#include "../../src/support/arithmetic.h"
#include "errors.h"

struct die {
  struct power_counter counter;
  uint64_t range;    /* in which a zone's count goes round; 0 for all of 64 bits */
  double most_watts; /* of a zone */
  uint64_t last;
  double last_seconds;
  bool has_last;
};

struct energy_counter {
  const struct energy_event *event;
  int open_dies;
  struct die dies[MAX_DIES];
  uint64_t counts; /* since the start */
  int64_t base;    /* their value at the last reset */
  int64_t setting;
  bool is_lost; /* since the last reset */
};

struct energy_counters {
  int count;
  bool running;
  volatile sig_atomic_t is_updating; /* so that a signal handler's read does not count twice */
  struct energy_counter items[];
};

static int open_die(const struct energy_event *event, int index, struct die *die) {
  const struct energy_source *source = &event->sources[index];
  if (!source->zone) return power_open(&event->power, source->cpu, &die->counter);
  if (event->setting) return 0;
  errno = EIO;
  long long range = zone_number(source->zone, "max_energy_range_uj");
  if (range <= 0) return -errno;
  die->range = (uint64_t)range;
  die->most_watts = zone_most_watts(source->zone);
  return 0;
}

int energy_counters_open(struct energy_counters **result, const struct energy_event *const *events,
                         int count) {
  struct energy_counters *energy =
      calloc(1, sizeof *energy + (size_t)count * sizeof(struct energy_counter));
  if (!energy) return refuse(PAPI_ENOMEM, NULL);
  int error = 0;
  while (energy->count < count && !error) {
    struct energy_counter *counter = &energy->items[energy->count];
    counter->event = events[energy->count++];
    while (
        counter->open_dies < counter->event->source_count &&
        !(error = open_die(counter->event, counter->open_dies, &counter->dies[counter->open_dies])))
      counter->open_dies++;
  }
  if (!error) return *result = energy, PAPI_OK;
  energy_counters_close(energy);
  errno = -error;
  return refuse(PAPI_ESYS, "an energy counter could not be opened. errno says why.");
}

void energy_counters_close(struct energy_counters *energy) {
  for (int i = 0; energy && i < energy->count; i++) {
    const struct energy_counter *counter = &energy->items[i];
    for (int d = 0; d < counter->open_dies; d++)
      if (!counter->event->sources[d].zone) power_close(&counter->dies[d].counter);
  }
  free(energy);
}

static bool read_die(const struct zone *zone, const struct die *die, uint64_t *count) {
  if (!zone) return power_read(&die->counter, count);
  long long microjoules = zone_number(zone, "energy_uj");
  *count = (uint64_t)microjoules;
  return microjoules >= 0 && *count <= die->range;
}

/* Returns whether what the die has used since it was last read is known, and added to `counts`. */
static bool advance(const struct zone *zone, struct die *die, uint64_t *counts) {
  struct timespec time = {0};
  clock_gettime(CLOCK_BOOTTIME, &time);
  double seconds = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
  uint64_t now = 0;
  bool was_read = read_die(zone, die, &now), is_known = was_read && die->has_last;
  uint64_t used = now - die->last + (now < die->last ? die->range : 0);
  /* Two readings show one wrap-around, but not a whole round more. */
  if (zone && (seconds - die->last_seconds) * die->most_watts * 1e6 >= (double)(used + die->range))
    is_known = false;
  if (is_known) *counts += used;
  die->last = now;
  die->last_seconds = seconds;
  die->has_last = was_read;
  return is_known;
}

static void update(struct energy_counter *counter) {
  const struct energy_event *event = counter->event;
  if (event->setting) {
    counter->setting = zone_number(event->sources[0].zone, event->setting);
    return;
  }
  for (int d = 0; d < event->source_count; d++)
    if (!advance(event->sources[d].zone, &counter->dies[d], &counter->counts))
      counter->is_lost = true;
}

static void update_all(struct energy_counters *energy) {
  if (energy->is_updating) return;
  energy->is_updating = true;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  for (int i = 0; i < energy->count; i++) update(&energy->items[i]);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  energy->is_updating = false;
}

void energy_counters_start(struct energy_counters *energy) {
  update_all(energy);
  for (struct energy_counter *counter = energy->items; counter < energy->items + energy->count;
       counter++) {
    counter->counts = 0;
    counter->base = 0;
    counter->is_lost = false;
  }
  energy->running = true;
}

void energy_counters_stop(struct energy_counters *energy) {
  update_all(energy);
  energy->running = false;
}

static int64_t take_value(struct energy_counter *counter, bool reset) {
  const struct energy_event *event = counter->event;
  if (event->setting) return counter->setting < 0 ? TARE_MISSING : counter->setting;
  double joules = event->sources[0].zone ? 1e-6 : event->power.joules;
  int64_t total = nearest_whole((double)counter->counts * (joules * event->per_joule));
  int64_t value = counter->is_lost || total == TARE_MISSING ? TARE_MISSING : total - counter->base;
  if (!reset) return value;
  counter->base = total;
  counter->is_lost = false;
  return value;
}

int energy_counters_read(struct energy_counters *energy, long long *values, bool reset) {
  int result = 0;
  if (energy->running) update_all(energy);
  for (int i = 0; i < energy->count; i++) {
    values[i] = take_value(&energy->items[i], reset);
    if (values[i] == TARE_MISSING) result = TARE_SOME_NOT_COUNTED | SOME_ENERGY_LOST;
  }
  return result;
}
