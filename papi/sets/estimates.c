#include "sets/estimates.h"

#include <stdbool.h>

#include "../../src/support/arithmetic.h"

/* Enough of the kernel's turns, of 1 to 10 ms each, for a stretch to be scaled by its own times. */
enum { LONG_STRETCH_NS = 100000000 };

/* Another thread may read the set while its own resets it. */
static int64_t load(const int64_t *place) {
  return __atomic_load_n(place, __ATOMIC_RELAXED);
}

static void rebase(struct baseline *baseline, const struct tare_detail *now) {
  bool counted = now->status != TARE_NOT_COUNTED;
  __atomic_store_n(&baseline->raw, counted ? now->raw : 0, __ATOMIC_RELAXED);
  __atomic_store_n(&baseline->value, counted ? now->value : 0, __ATOMIC_RELAXED);
  __atomic_store_n(&baseline->enabled_ns, (int64_t)now->enabled_ns, __ATOMIC_RELAXED);
  __atomic_store_n(&baseline->running_ns, (int64_t)now->running_ns, __ATOMIC_RELAXED);
}

static int64_t scaled(int64_t count, int64_t enabled_ns, int64_t running_ns) {
  if (running_ns <= 0 || enabled_ns <= running_ns) return count;
  return nearest_whole((double)count * (double)enabled_ns / (double)running_ns);
}

/* A difference of two counts may fall. */
static int64_t at_least_zero(int64_t value) {
  return value > 0 ? value : 0;
}

static int64_t since(const struct baseline *baseline, const struct tare_detail *now) {
  int64_t raw = now->raw - load(&baseline->raw);
  int64_t enabled_ns = (int64_t)now->enabled_ns - load(&baseline->enabled_ns);
  int64_t running_ns = (int64_t)now->running_ns - load(&baseline->running_ns);
  if (enabled_ns == (int64_t)now->enabled_ns && raw == now->raw) return now->value;
  if (enabled_ns < LONG_STRETCH_NS)
    return scaled(raw, (int64_t)now->enabled_ns, (int64_t)now->running_ns);
  /* With no turn in all that time, the earlier rate is all there is to go by. */
  return running_ns > 0 ? scaled(raw, enabled_ns, running_ns) : now->value - load(&baseline->value);
}

static int64_t value_of(const struct baseline *baseline, const struct tare_detail *now,
                        bool is_final) {
  if (now->status == TARE_NOT_COUNTED) {
    bool awaits_turn = now->enabled_ns && !now->running_ns;
    return awaits_turn && !is_final ? 0 : TARE_MISSING;
  }
  return at_least_zero(since(baseline, now));
}

/* Whether libtare's own values will do, which take less work than its details. */
static bool read_plainly(struct tare_set *counters, const struct baseline *baselines, int count,
                         long long *values) {
  bool was_reset = false;
  for (int i = 0; i < count; i++) {
    int64_t enabled_ns = load(&baselines[i].enabled_ns);
    if (enabled_ns != load(&baselines[i].running_ns)) return false;
    was_reset |= enabled_ns || load(&baselines[i].raw);
  }
  int result = tare_read(counters, (int64_t *)values);
  if (result && (was_reset || result != TARE_SOME_ESTIMATED)) return false;
  for (int i = 0; i < count; i++) values[i] = at_least_zero(values[i] - load(&baselines[i].raw));
  return true;
}

int estimate(struct tare_set *counters, struct baseline *baselines, unsigned flags,
             long long *values) {
  int count = tare_event_count(counters);
  if (count <= 0) return count;
  if (!flags && values && read_plainly(counters, baselines, count, values)) return 0;
  struct tare_detail details[count];
  int result = tare_details(counters, details, sizeof *details);
  if (result < 0) return result;
  result = 0;
  for (int i = 0; i < count; i++) {
    int64_t value = value_of(&baselines[i], &details[i], flags & ESTIMATE_FINAL);
    if (flags & ESTIMATE_RESET) rebase(&baselines[i], &details[i]);
    if (values && flags & ESTIMATE_ADD && value != TARE_MISSING)
      value = values[i] == TARE_MISSING ? TARE_MISSING : values[i] + value;
    if (values) values[i] = value;
    if (value == TARE_MISSING && (values || !(flags & ESTIMATE_RESET)))
      result = TARE_SOME_NOT_COUNTED;
  }
  return result;
}
