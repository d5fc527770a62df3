#include "high_level/readings.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <tare/region.h>

#include "high_level/energies.h"
#include "high_level/settings.h"
#include "library.h"

static void *by_path;

static int compare_paths(const void *left, const void *right) {
  uint64_t a = ((const struct readings *)left)->path, b = ((const struct readings *)right)->path;
  return (a > b) - (a < b);
}

static struct readings *find(uint64_t path) {
  struct readings **found = tfind(&(struct readings){.path = path}, &by_path, compare_paths);
  return found ? *found : NULL;
}

const struct readings *readings_of(uint64_t path) {
  return find(path);
}

static void discard(void *readings) {
  free(((struct readings *)readings)->values);
  free(readings);
}

void readings_forget(void) {
  tdestroy(by_path, discard);
  by_path = NULL;
}

static struct readings *find_or_add(uint64_t path, size_t columns) {
  struct readings *readings = find(path);
  if (readings) return readings;
  readings = malloc(sizeof *readings);
  if (!readings) return NULL;
  *readings = (struct readings){.path = path, .columns = columns};
  if (tsearch(readings, &by_path, compare_paths)) return readings;
  free(readings);
  return NULL;
}

static int64_t *row_of(struct readings *readings, size_t row) {
  size_t row_size = readings->columns * sizeof *readings->values;
  if (row >= readings->rows) {
    int64_t *grown = realloc(readings->values, (row + 1) * row_size);
    if (!grown) return NULL;
    memset(grown + readings->rows * readings->columns, 0, (row + 1 - readings->rows) * row_size);
    readings->values = grown;
    readings->rows = row + 1;
  }
  return readings->values + row * readings->columns;
}

/* `counts` is NULL at an end. */
static int store(const struct tare_region_call *call, size_t columns, const int64_t *counts,
                 const int64_t *levels) {
  struct readings *readings = find_or_add(call->path, columns);
  if (!readings) return PAPI_ENOMEM;
  if (readings->call != call->index) readings->reads_in_call = 0;
  readings->call = call->index;
  if (counts && ++readings->reads_in_call > MAX_READS) {
    static bool told;
    if (!told) tell("only the first %d reads in one call of a region are kept.", MAX_READS);
    told = true;
    return PAPI_OK;
  }
  int64_t *row = row_of(readings, counts ? readings->reads_in_call : 0);
  if (!row) return PAPI_ENOMEM;
  for (size_t c = 0; c < columns; c++) {
    if (settings.is_level[c])
      row[c] = levels[c];
    else if (counts && row[c] != TARE_MISSING)
      row[c] = counts[c] == TARE_MISSING ? TARE_MISSING : row[c] + counts[c];
  }
  return PAPI_OK;
}

static int keep(const struct tare_region_call *call, size_t columns, const int64_t *counts) {
  if (!call->path) return PAPI_OK; /* the regions have said that they cannot save it */
  int64_t levels[MAX_COLUMNS] = {0};
  int result = settings.has_levels ? tare_region_peek(NULL, levels, columns, NULL) : 0;
  if (result < 0) return refuse_as_tare(result);
  library_lock();
  result = store(call, columns, counts, levels);
  library_unlock();
  return result ? refuse(result, NULL) : PAPI_OK;
}

int readings_take(const char *region) {
  struct tare_region_call call = {.size = sizeof call};
  int64_t counts[MAX_COLUMNS];
  int columns = tare_region_peek(region, counts, MAX_COLUMNS, &call);
  return columns < 0 ? refuse_as_tare(columns) : keep(&call, (size_t)columns, counts);
}

int readings_end(const char *region) {
  struct tare_region_call call = {.size = sizeof call};
  int columns = region ? tare_region_peek(region, NULL, 0, &call) : 0;
  int ended = tare_region_end(region);
  if (columns > 0 && ended >= 0) energies_end(&call);
  int error = columns > 0 && settings.has_levels ? keep(&call, (size_t)columns, NULL) : PAPI_OK;
  return ended < 0 ? refuse_as_tare(ended) : error;
}
