/* From a path's stored sums to its values: scaled, tared, and without its children. */
#ifndef TARE_REGIONS_VALUES_H
#define TARE_REGIONS_VALUES_H

#include <stdbool.h>
#include <tare/region_file.h>

#include "regions/format.h"

/* Pointers to the parts of a path's totals. The file may have more or fewer chores than this
 * library, so the parts after them have no fixed offset. */
struct path_totals {
  const struct sums *sums;
  const uint64_t *chores;
  size_t chore_count;
  uint64_t snapshot_ticks;
  const struct series_times *times;
  uint64_t calls;
  double ns_per_tick;
};

/* False if the sums cannot be a real path's. The exclusive counts start as the inclusive ones.
 * `chore_costs` stands in for the column's own. */
bool value_compute(struct path_totals totals, const struct column_record *column,
                   const double *chore_costs, struct tare_region_value *value);

/* `whole` says that every call of the child lies in a finished call of the parent. */
void value_exclude(struct tare_region_value *parent, const struct tare_region_value *child,
                   bool whole);

#endif
