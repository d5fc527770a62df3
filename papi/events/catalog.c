#include "events/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/components.h"
#include "events/energy.h"
#include "events/names.h"
#include "library.h"
#include "once.h"

/* A native event, or one of its unit masks, which follow it. */
struct row {
  int code, component;
  int event; /* the row of its event; its own, if it is one */
  char *description;
};

/* Made once, and then not changed. */
static struct tare_catalog *presets;
static struct row *rows;
static int row_count;
static int *row_of_code; /* plus one */
static int codes_with_rows;

/* What a shortage kept from opening would pass for something that the machine lacks. */
static int check_entries(const struct tare_catalog *catalog, int count) {
  int error = count < 0 ? refuse_as_tare(count) : PAPI_OK;
  for (int i = 0; i < count && !error; i++)
    error = check_shortage(tare_catalog_entry(catalog, i)->error);
  return error;
}

static int describe_presets(void) {
  char list[PAPI_END_idx * sizeof "PAPI_TOT_CYC,"], *end = list;
  for (int i = 0; i < library_preset_count; i++)
    end = stpcpy(stpcpy(end, i ? "," : ""), event_name(PAPI_PRESET_MASK | i));
  int count = tare_catalog_describe(&presets, list, NULL), error = check_entries(presets, count);
  if (error) tare_catalog_close(presets);
  return error;
}

int presets_prepare(void) {
  static struct once once;
  return once_run(&once, describe_presets);
}

const struct tare_entry *preset_entry(int code, struct listed *listed) {
  *listed = (struct listed){presets, code & PAPI_PRESET_AND_MASK};
  return tare_catalog_entry(listed->catalog, listed->index);
}

bool preset_is_available(int code) {
  struct listed listed;
  return preset_entry(code, &listed)->availability == TARE_AVAILABLE &&
         !components[COMPONENT_CPU].disabled;
}

static bool add_row(const char *name, int component, const char *description, bool is_mask) {
  struct row *row = &rows[row_count];
  row->component = component;
  row->event = is_mask ? rows[row_count - 1].event : row_count;
  if (native_code(name, row->component, &row->code) != PAPI_OK) return false;
  row->description = strdup(description);
  row_count += row->description != NULL;
  return row->description != NULL;
}

/* libpfm4's names are pmu::EVENT or pmu::EVENT:MASK. An event with masks may have no entry. */
static bool add_entry(const struct tare_entry *entry) {
  const char *after_pmu = entry->kind == TARE_KIND_LIBPFM ? strstr(entry->name, "::") : NULL;
  const char *mask = after_pmu ? strchr(after_pmu + 2, ':') : NULL;
  int component = component_of_entry(entry);
  if (!mask) return add_row(entry->name, component, entry->description, false);
  char event[PAPI_HUGE_STR_LEN];
  snprintf(event, sizeof event, "%.*s", (int)(mask - entry->name), entry->name);
  bool is_new = !row_count || strcmp(event, event_name(rows[rows[row_count - 1].event].code)) != 0;
  return (!is_new || add_row(event, component, entry->description, false)) &&
         add_row(entry->name, component, entry->description, true);
}

static bool make_room(int more) {
  struct row *grown = realloc(rows, (size_t)(row_count + more + 1) * sizeof *rows);
  if (grown) rows = grown;
  return grown != NULL;
}

static int add_energies(void) {
  int error = energy_prepare();
  const struct energy_event *event;
  for (int i = 0; !error && (event = energy_event_at(i)); i++)
    if (!make_room(1) || !add_row(event->name, event->component, event->description, false))
      error = refuse(PAPI_ENOMEM, NULL);
  return error;
}

static int add_kinds(uint64_t kinds, uint64_t flags) {
  struct tare_catalog *catalog;
  struct tare_query query = {.size = sizeof query, .flags = flags, .kinds = kinds};
  int count = tare_catalog_list(&catalog, &query), error = check_entries(catalog, count);
  bool added = !error && make_room(2 * count);
  for (int i = 0; i < count && added; i++) {
    const struct tare_entry *entry = tare_catalog_entry(catalog, i);
    if (entry->availability == TARE_AVAILABLE && !entry->is_fractional) added = add_entry(entry);
  }
  tare_catalog_close(catalog);
  return error || added ? error : refuse(PAPI_ENOMEM, NULL);
}

/* The names that PAPI has come first. Tracepoints can be named, but are too many to list. */
static int list_natives(void) {
  while (row_count) free(rows[--row_count].description); /* of an attempt that failed */
  int error = add_kinds(TARE_KIND_LIBPFM, 0);
  if (!error) error = add_kinds(TARE_KIND_GENERIC | TARE_KIND_SOFTWARE, TARE_QUERY_PROBE_EACH);
  if (!error) error = add_kinds(TARE_KIND_SYSFS | TARE_KIND_VENDOR, 0);
  if (!error) error = add_energies();
  if (error) return error;
  codes_with_rows = native_code_count();
  row_of_code = calloc((size_t)codes_with_rows + 1, sizeof *row_of_code);
  if (!row_of_code) return refuse(PAPI_ENOMEM, NULL);
  /* A name that is listed twice leads on from its last place, so that no walk goes round. */
  for (int i = 0; i < row_count; i++) row_of_code[rows[i].code & PAPI_UE_AND_MASK] = i + 1;
  return PAPI_OK;
}

int natives_prepare(void) {
  static struct once once;
  return once_run(&once, list_natives);
}

/* Returns -1 for an event that is not listed, and for 0. */
static int row_of(int code) {
  int index = code & PAPI_UE_AND_MASK;
  return IS_NATIVE(code) && index < codes_with_rows ? row_of_code[index] - 1 : -1;
}

int native_next_event(int component, int after) {
  int row = row_of(after);
  if ((after && row < 0) || components[component].disabled) return 0;
  while (++row < row_count)
    if (rows[row].event == row && rows[row].component == component) return rows[row].code;
  return 0;
}

int native_next_mask(int after) {
  int row = row_of(after);
  return row >= 0 && row + 1 < row_count && rows[row + 1].event == rows[row].event
             ? rows[row + 1].code
             : 0;
}

const char *native_description(int code, const char **of_event) {
  int row = row_of(code);
  *of_event = row >= 0 && rows[row].event != row ? rows[rows[row].event].description : NULL;
  return row >= 0 ? rows[row].description : NULL;
}
