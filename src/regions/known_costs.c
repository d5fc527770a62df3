#include "regions/known_costs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Never changed or freed once it is in the process's list, which so needs no lock. */
struct known_costs {
  struct known_costs *next;
  struct meter_kind kind;
  uint32_t column_count;
  struct column_record columns[];
};

static bool suits(const struct known_costs *known, const struct marker *marker) {
  const struct thread_record *record = marker->record;
  if (known->kind.takes_readings != marker->kind.takes_readings ||
      known->kind.core_type != marker->kind.core_type ||
      known->column_count != record->column_count)
    return false;
  for (uint32_t c = 0; c < known->column_count; c++)
    if (known->columns[c].series != record->columns[c].series ||
        known->columns[c].path != record->columns[c].path)
      return false;
  return true;
}

bool known_costs_take(struct marker *marker) {
  const struct known_costs *known =
      __atomic_load_n(&marker->process->known_costs, __ATOMIC_ACQUIRE);
  while (known && !suits(known, marker)) known = known->next;
  for (uint32_t c = 0; known && c < known->column_count; c++)
    marker->record->columns[c].costs = known->columns[c].costs;
  return known;
}

void known_costs_add(const struct marker *marker) {
  const struct thread_record *record = marker->record;
  for (uint32_t c = 0; c < record->column_count; c++)
    if (record->columns[c].series != NO_SERIES && isnan(record->columns[c].costs.pair)) return;
  size_t size = record->column_count * sizeof *record->columns;
  struct known_costs *known = malloc(sizeof *known + size);
  if (!known) return;
  *known = (struct known_costs){NULL, marker->kind, record->column_count};
  memcpy(known->columns, record->columns, size);
  while (!__atomic_compare_exchange_n(&marker->process->known_costs, &known->next, known, true,
                                      __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
  }
}
