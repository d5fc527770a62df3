#include "high_level/energies.h"

#include <search.h>
#include <stdlib.h>

#include "high_level/settings.h"
#include "library.h"
#include "sets/energy_counters.h"

/* An event's energy since the start, less the stretches between two marks that were lost. */
struct level {
  int64_t energy;
  uint64_t losses;
};

struct sum {
  struct level at_begin;
  int64_t total, minimum, maximum;
};

struct path_energies {
  uint64_t path;
  uint64_t begun; /* one more than the index of the call that began last */
  uint64_t calls;
  struct sum events[];
};

/* The library's lock guards these. */
static struct energy_counters *energy;
static struct level levels[MAX_ENERGIES];
static void *by_path;
static bool has_told;

int energies_start(void) {
  energy_counters_close(energy); /* of an attempt that failed */
  energy = NULL;
  if (!settings.energy_count) return PAPI_OK;
  int error = energy_counters_open(&energy, settings.energies, settings.energy_count);
  if (!error) energy_counters_start(energy);
  return error;
}

static void read_levels(void) {
  long long used[MAX_ENERGIES];
  energy_counters_read(energy, used, true);
  for (int i = 0; i < settings.energy_count; i++) {
    if (used[i] == TARE_MISSING)
      levels[i].losses++;
    else
      levels[i].energy += used[i];
  }
}

static int compare_paths(const void *left, const void *right) {
  uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
  return (a > b) - (a < b);
}

static struct path_energies *find(uint64_t path) {
  struct path_energies **found = tfind(&path, &by_path, compare_paths);
  return found ? *found : NULL;
}

static struct path_energies *find_or_add(uint64_t path) {
  struct path_energies *found = find(path);
  if (found) return found;
  found = calloc(1, sizeof *found + (size_t)settings.energy_count * sizeof *found->events);
  if (!found) return NULL;
  found->path = path;
  if (tsearch(found, &by_path, compare_paths)) return found;
  free(found);
  return NULL;
}

int energies_begin(const char *region) {
  struct tare_region_call call = {.size = sizeof call};
  if (!settings.energy_count || tare_region_peek(region, NULL, 0, &call) < 0 || !call.path)
    return PAPI_OK;
  library_lock();
  struct path_energies *path = find_or_add(call.path);
  read_levels();
  if (path) path->begun = call.index + 1;
  for (int i = 0; path && i < settings.energy_count; i++) path->events[i].at_begin = levels[i];
  library_unlock();
  return path ? PAPI_OK : refuse(PAPI_ENOMEM, NULL);
}

static void add_call(struct path_energies *path) {
  read_levels();
  for (int i = 0; i < settings.energy_count; i++) {
    struct sum *event = &path->events[i];
    int64_t used = levels[i].energy - event->at_begin.energy;
    if (levels[i].losses != event->at_begin.losses) {
      if (!has_told) tell("%s", ENERGY_LOST_CAUSE);
      has_told = true;
      event->total = TARE_MISSING;
    }
    if (event->total != TARE_MISSING) event->total += used;
    if (!path->calls || used < event->minimum) event->minimum = used;
    if (used > event->maximum) event->maximum = used;
  }
  path->calls++;
}

void energies_end(const struct tare_region_call *call) {
  if (!settings.energy_count) return;
  library_lock();
  struct path_energies *path = find(call->path);
  if (path && path->begun == call->index + 1) add_call(path);
  library_unlock();
}

static struct tare_region_value value_of(const struct tare_region_path *facts, int event) {
  if (!facts->calls) return (struct tare_region_value){.coverage = 1};
  const struct path_energies *path = find(facts->id);
  if (!path || path->calls != facts->calls || path->events[event].total == TARE_MISSING)
    return (struct tare_region_value){TARE_MISSING,
                                      TARE_MISSING,
                                      TARE_MISSING,
                                      TARE_MISSING,
                                      TARE_MISSING,
                                      TARE_MISSING,
                                      0,
                                      0,
                                      TARE_NOT_COUNTED,
                                      TARE_NOT_COUNTED};
  int64_t total = path->events[event].total;
  return (struct tare_region_value){.raw = total,
                                    .raw_exclusive = total,
                                    .net = total,
                                    .net_exclusive = total,
                                    .minimum = path->events[event].minimum,
                                    .maximum = path->events[event].maximum,
                                    .coverage = 1};
}

static void exclude(struct tare_region_value *outer, const struct tare_region_value *inner) {
  if (inner->status == TARE_NOT_COUNTED) outer->exclusive_status = TARE_NOT_COUNTED;
  if (outer->exclusive_status == TARE_NOT_COUNTED)
    outer->raw_exclusive = TARE_MISSING;
  else
    outer->raw_exclusive -= inner->raw < outer->raw_exclusive ? inner->raw : outer->raw_exclusive;
  outer->net_exclusive = outer->raw_exclusive;
}

struct tare_region_value *energies_of(const struct tare_region_file *file) {
  size_t paths = tare_region_file_process(file)->path_count, count = (size_t)settings.energy_count;
  struct tare_region_value *values = calloc(paths * count + 1, sizeof *values);
  library_lock();
  for (size_t p = 0; p < paths && values; p++) {
    const struct tare_region_path *path = tare_region_file_path(file, p);
    for (size_t i = 0; i < count; i++) {
      values[p * count + i] = value_of(path, (int)i);
      if (path->parent >= 0)
        exclude(&values[(size_t)path->parent * count + i], &values[p * count + i]);
    }
  }
  library_unlock();
  return values;
}

void energies_forget(void) {
  tdestroy(by_path, free);
  by_path = NULL;
}
