#include "sets/meters.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "errors.h"
#include "rounding.h"

struct die {
  struct power_counter counter;
  uint64_t range;    /* in which a zone's count goes round; 0 for all of 64 bits */
  double most_watts; /* of a zone */
  uint64_t last;
  double last_seconds;
  bool has_last;
};

struct meter {
  const struct energy_event *event;
  int open_dies;
  struct die dies[MAX_DIES];
  uint64_t counts; /* since the start */
  int64_t base;    /* their value at the last reset */
  int64_t setting;
  bool is_lost; /* since the last reset */
};

struct meters {
  int count;
  bool running;
  volatile sig_atomic_t is_updating; /* so that a signal handler's read does not count twice */
  struct meter items[];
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

int meters_open(struct meters **result, const struct energy_event *const *events, int count) {
  struct meters *meters = calloc(1, sizeof *meters + (size_t)count * sizeof(struct meter));
  if (!meters) return refuse(PAPI_ENOMEM, NULL);
  int error = 0;
  while (meters->count < count && !error) {
    struct meter *meter = &meters->items[meters->count];
    meter->event = events[meters->count++];
    while (meter->open_dies < meter->event->source_count &&
           !(error = open_die(meter->event, meter->open_dies, &meter->dies[meter->open_dies])))
      meter->open_dies++;
  }
  if (!error) return *result = meters, PAPI_OK;
  meters_close(meters);
  errno = -error;
  return refuse(PAPI_ESYS, "an energy counter could not be opened. errno says why.");
}

void meters_close(struct meters *meters) {
  for (int i = 0; meters && i < meters->count; i++) {
    const struct meter *meter = &meters->items[i];
    for (int d = 0; d < meter->open_dies; d++)
      if (!meter->event->sources[d].zone) power_close(&meter->dies[d].counter);
  }
  free(meters);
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

static void update(struct meter *meter) {
  const struct energy_event *event = meter->event;
  if (event->setting) {
    meter->setting = zone_number(event->sources[0].zone, event->setting);
    return;
  }
  for (int d = 0; d < event->source_count; d++)
    if (!advance(event->sources[d].zone, &meter->dies[d], &meter->counts)) meter->is_lost = true;
}

static void update_all(struct meters *meters) {
  if (meters->is_updating) return;
  meters->is_updating = true;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  for (int i = 0; i < meters->count; i++) update(&meters->items[i]);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  meters->is_updating = false;
}

void meters_start(struct meters *meters) {
  update_all(meters);
  for (struct meter *meter = meters->items; meter < meters->items + meters->count; meter++) {
    meter->counts = 0;
    meter->base = 0;
    meter->is_lost = false;
  }
  meters->running = true;
}

void meters_stop(struct meters *meters) {
  update_all(meters);
  meters->running = false;
}

static int64_t take_value(struct meter *meter, bool reset) {
  const struct energy_event *event = meter->event;
  if (event->setting) return meter->setting < 0 ? TARE_MISSING : meter->setting;
  double joules = event->sources[0].zone ? 1e-6 : event->power.joules;
  int64_t total = rounded((double)meter->counts * (joules * event->per_joule));
  int64_t value = meter->is_lost || total == TARE_MISSING ? TARE_MISSING : total - meter->base;
  if (!reset) return value;
  meter->base = total;
  meter->is_lost = false;
  return value;
}

int meters_read(struct meters *meters, long long *values, bool reset) {
  int result = 0;
  if (meters->running) update_all(meters);
  for (int i = 0; i < meters->count; i++) {
    values[i] = take_value(&meters->items[i], reset);
    if (values[i] == TARE_MISSING) result = TARE_SOME_NOT_COUNTED | SOME_ENERGY_LOST;
  }
  return result;
}
