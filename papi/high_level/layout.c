#include "high_level/layout.h"

#include <stdlib.h>

#include "../../src/support/arithmetic.h"
#include "clock.h"
#include "events/components.h"
#include "events/hardware.h"
#include "high_level/energies.h"
#include "high_level/extension.h"
#include "high_level/readings.h"
#include "high_level/settings.h"
#include "library.h"

struct json_layout {
  struct json json;
  const struct tare_region_file *file;
  const struct tare_region_column *shown[MAX_COLUMNS]; /* those that some thread counted */
  int64_t *ids; /* by path: its entry's, or without one, that of the nearest around it; or -1 */
  struct tare_region_value *energies;
};

static void find_shown(struct json_layout *layout) {
  const struct tare_region_column *column;
  for (size_t t = 0; tare_region_file_thread(layout->file, t) && !settings.counts_nothing; t++)
    for (size_t c = 1; c < MAX_COLUMNS && (column = tare_region_file_column(layout->file, t, c));
         c++)
      if (!*column->cause) layout->shown[c] = column;
}

static void write_definition(struct json *json, const char *name, int component, bool is_level) {
  json_open(json, name, '{');
  json_text(json, "component", components[component].name);
  json_text(json, "type", is_level ? "instant" : "delta");
  json_close(json, '}');
}

static void write_heading(struct json_layout *layout) {
  struct json *json = &layout->json;
  const PAPI_hw_info_t *cpu;
  hardware_info(&cpu);
  char version[32];
  snprintf(version, sizeof version, "%d.%d.0.0", PAPI_VERSION_MAJOR(library_version),
           PAPI_VERSION_MINOR(library_version));
  json_text(json, "papi_version", version);
  json_text(json, "cpu_info", cpu ? cpu->model_string : "");
  json_integer(json, "max_cpu_rate_mhz", cpu ? cpu->cpu_max_mhz : cycles_mhz());
  json_integer(json, "min_cpu_rate_mhz", cpu ? cpu->cpu_min_mhz : cycles_mhz());
  json_open(json, "event_definitions", '{');
  for (size_t c = 1; c < MAX_COLUMNS; c++)
    if (layout->shown[c])
      write_definition(json, layout->shown[c]->name, COMPONENT_CPU, settings.is_level[c]);
  for (int i = 0; i < settings.energy_count; i++)
    write_definition(json, settings.energies[i]->name, settings.energies[i]->component, false);
  json_close(json, '}');
}

static int64_t scaled(int64_t count, double scale) {
  return count == TARE_MISSING || scale == 1 ? count : nearest_whole((double)count * scale);
}

static void write_value(struct json_layout *layout, const char *key, size_t path, size_t column,
                        double scale) {
  struct json *json = &layout->json;
  const struct tare_region_value *value = tare_region_file_value(layout->file, path, column);
  const struct readings *readings = readings_of(tare_region_file_path(layout->file, path)->id);
  size_t rows = readings && column < readings->columns ? readings->rows : 0;
  int64_t total = value ? value->raw : TARE_MISSING;
  if (settings.is_level[column]) total = rows ? readings->values[column] : TARE_MISSING;
  if (rows < 2) {
    json_integer(json, key, scaled(total, scale));
    return;
  }
  json_open(json, key, '{');
  json_integer(json, "region_value", scaled(total, scale));
  for (size_t row = 1; row < rows; row++) {
    char read[32];
    snprintf(read, sizeof read, "read_%zu", row);
    json_integer(json, read, scaled(readings->values[row * readings->columns + column], scale));
  }
  json_close(json, '}');
}

static void open_numbered(struct json *json, int64_t number) {
  char key[24];
  snprintf(key, sizeof key, "%lld", (long long)number);
  json_open(json, key, '{');
}

/* A path with no finished call gets no entry, as zeros would pass for its counts. */
static void write_thread(struct json_layout *layout, size_t thread) {
  struct json *json = &layout->json;
  open_numbered(json, (int64_t)thread);
  json_open(json, "regions", '{');
  const struct tare_region_path *path;
  int64_t next_id = 0;
  for (size_t i = 0; (path = tare_region_file_path(layout->file, i)); i++) {
    if (path->thread != thread) continue;
    int64_t parent = layout->ids[i] = path->parent < 0 ? -1 : layout->ids[path->parent];
    if (!path->calls) continue;
    open_numbered(json, layout->ids[i] = next_id++);
    json_text(json, "name", path->name);
    json_integer(json, "parent_region_id", parent);
    json_integer(json, "region_count", (int64_t)path->calls);
    write_value(layout, "cycles", i, 0, cycles_mhz() * 1e-3);
    write_value(layout, "real_time_nsec", i, 0, 1);
    for (size_t c = 1; c < MAX_COLUMNS; c++)
      if (layout->shown[c])
        write_value(layout, layout->shown[c]->name, i, c, layout->shown[c]->scale);
    const struct tare_region_value *energies = &layout->energies[i * (size_t)settings.energy_count];
    for (int e = 0; e < settings.energy_count; e++)
      json_integer(json, settings.energies[e]->name, energies[e].raw);
    json_close(json, '}');
  }
  json_close(json, '}');
  json_close(json, '}');
}

bool layout_write(FILE *out, const struct tare_region_file *file) {
  const struct tare_region_process *process = tare_region_file_process(file);
  struct json_layout layout = {
      .json = {.out = out}, .file = file, .ids = calloc(process->path_count + 1, sizeof(int64_t))};
  layout.energies = layout.ids ? energies_of(file) : NULL;
  if (!layout.energies) {
    free(layout.ids);
    return false;
  }
  find_shown(&layout);
  json_open(&layout.json, NULL, '{');
  /* First, so that a file's head says which run it is of. */
  extension_write(&layout.json, file, layout.energies);
  write_heading(&layout);
  json_open(&layout.json, "threads", '{');
  library_lock(); /* for the readings */
  for (size_t thread = 0; thread < process->thread_count; thread++) write_thread(&layout, thread);
  library_unlock();
  json_close(&layout.json, '}');
  json_close(&layout.json, '}');
  free(layout.ids);
  free(layout.energies);
  return fflush(out) == 0 && !ferror(out);
}
