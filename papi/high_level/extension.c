#include "high_level/extension.h"

#include <math.h>
#include <papi.h>

#include "events/components.h"
#include "high_level/settings.h"

enum { FORMAT_VERSION = 1 };

#define TEXT(from, field) json_text(json, #field, (from)->field)
#define INTEGER(from, field) json_integer(json, #field, (int64_t)(from)->field)
#define REAL(from, field) json_real(json, #field, (from)->field)

static void write_process(struct json *json, const struct tare_region_process *process) {
  json_open(json, "process", '{');
  json_integer(json, "version", FORMAT_VERSION);
  TEXT(process, run), TEXT(process, host), TEXT(process, command);
  INTEGER(process, pid), INTEGER(process, rank), INTEGER(process, family);
  INTEGER(process, unsaved), INTEGER(process, started_ns);
  TEXT(process, boot), INTEGER(process, since_boot_ns);
  INTEGER(process, launch), INTEGER(process, job_size), INTEGER(process, run_may_repeat);
  json_integer(json, "ended_ns", PAPI_get_real_nsec());
  json_close(json, '}');
}

static void write_column(struct json *json, const struct tare_region_column *column) {
  json_open_row(json);
  TEXT(column, name), TEXT(column, unit), TEXT(column, cause);
  REAL(column, scale), REAL(column, own_cost), REAL(column, pair_cost), INTEGER(column, flags);
  json_close(json, '}');
}

static void write_thread(struct json *json, const struct tare_region_file *file, size_t index) {
  const struct tare_region_thread *thread = tare_region_file_thread(file, index);
  json_open(json, NULL, '{');
  INTEGER(thread, id), INTEGER(thread, ended), INTEGER(thread, other_threads);
  INTEGER(thread, too_deep), INTEGER(thread, too_long), INTEGER(thread, too_many);
  json_open(json, "columns", '[');
  for (size_t c = 0; c < thread->column_count; c++)
    write_column(json, tare_region_file_column(file, index, c));
  for (int i = 0; i < settings.energy_count; i++) {
    const struct energy_event *event = settings.energies[i];
    write_column(json, &(struct tare_region_column){
                           event->name, event->component == COMPONENT_RAPL ? "nJ" : "uJ", "", 1,
                           NAN, NAN, 0, TARE_COLUMN_MACHINE_WIDE});
  }
  for (size_t i = 0; i < settings.refused_count; i++)
    write_column(json, &(struct tare_region_column){settings.refused[i].name, "",
                                                    settings.refused[i].cause, 1, NAN, NAN, 0, 0});
  json_close(json, ']');
  json_close(json, '}');
}

static void write_value(struct json *json, const struct tare_region_value *value) {
  json_open(json, NULL, '{');
  INTEGER(value, status), INTEGER(value, exclusive_status);
  INTEGER(value, raw), INTEGER(value, raw_exclusive);
  INTEGER(value, net), INTEGER(value, net_exclusive);
  INTEGER(value, minimum), INTEGER(value, maximum);
  REAL(value, noise), REAL(value, coverage);
  json_close(json, '}');
}

static void write_path(struct json *json, const struct tare_region_file *file, size_t index,
                       const struct tare_region_value *energies) {
  const struct tare_region_path *path = tare_region_file_path(file, index);
  json_open_row(json);
  TEXT(path, name), INTEGER(path, thread), INTEGER(path, parent);
  INTEGER(path, calls), INTEGER(path, abandoned), INTEGER(path, open), INTEGER(path, inherited);
  INTEGER(path, other_threads);
  json_open(json, "values", '[');
  const struct tare_region_value *value;
  for (size_t c = 0; (value = tare_region_file_value(file, index, c)); c++)
    write_value(json, value);
  for (int i = 0; i < settings.energy_count; i++)
    write_value(json, &energies[index * (size_t)settings.energy_count + (size_t)i]);
  json_close(json, ']');
  json_close(json, '}');
}

void extension_write(struct json *json, const struct tare_region_file *file,
                     const struct tare_region_value *energies) {
  const struct tare_region_process *process = tare_region_file_process(file);
  json_open(json, "tare", '{');
  write_process(json, process);
  json_open(json, "threads", '[');
  for (size_t i = 0; i < process->thread_count; i++) write_thread(json, file, i);
  json_close(json, ']');
  json_open(json, "paths", '[');
  for (size_t i = 0; i < process->path_count; i++) write_path(json, file, i, energies);
  json_close(json, ']');
  json_open(json, "mistakes", '[');
  for (size_t i = 0; i < process->mistake_count; i++) {
    const struct tare_region_mistake *mistake = tare_region_file_mistake(file, i);
    json_open_row(json);
    TEXT(mistake, name), INTEGER(mistake, thread), INTEGER(mistake, inside);
    INTEGER(mistake, count);
    json_close(json, '}');
  }
  json_close(json, ']');
  json_close(json, '}');
}
