#include <string.h>

#include "events/catalog.h"
#include "events/components.h"
#include "events/energy.h"
#include "events/names.h"
#include "files.h"
#include "library.h"
#include "versioned/classes.h"

static bool has_term(const PAPI_event_info_t *info, const char *name) {
  for (unsigned i = 0; i < info->count; i++)
    if (strcmp(info->name[i], name) == 0) return true;
  return false;
}

/* On a hybrid CPU, one term has an operand for each type of core. */
static int list_terms(PAPI_event_info_t *info, struct listed listed) {
  const struct tare_operand *operand;
  for (int i = 0; (operand = tare_catalog_operand(listed.catalog, listed.index, i)); i++) {
    if (info->count == PAPI_MAX_INFO_TERMS || has_term(info, operand->name)) continue;
    int code, error = native_code(operand->name, COMPONENT_CPU, &code);
    if (error) return error;
    info->code[info->count] = (unsigned)code;
    COPY_TEXT(info->name[info->count], operand->name);
    info->count++;
  }
  return PAPI_OK;
}

static int describe_preset(int code, PAPI_event_info_t *info) {
  struct listed listed;
  const struct tare_entry *entry = preset_entry(code, &listed);
  const char *description = *entry->description ? entry->description : "No preset file defines it";
  COPY_TEXT(info->short_descr, description);
  COPY_TEXT(info->long_descr, description);
  info->event_type = preset_classes(code);
  if (!preset_is_available(code)) return PAPI_OK;
  bool derived = entry->is_formula;
  COPY_TEXT(info->derived, derived ? "DERIVED_INFIX" : "NOT_DERIVED");
  if (derived) COPY_TEXT(info->postfix, entry->formula);
  return list_terms(info, listed);
}

static int describe_native(int code, PAPI_event_info_t *info) {
  struct tare_catalog *catalog;
  int count = event_describe(info->symbol, &catalog);
  if (count < 0) return refuse_as_tare(count);
  const struct tare_entry *entry = tare_catalog_entry(catalog, 0);
  const char *of_event, *description = native_description(code, &of_event);
  if (!description) description = entry->description;
  COPY_TEXT(info->short_descr, description);
  /* PAPI's tools find a mask's own description after this word. */
  snprintf(info->long_descr, sizeof info->long_descr, "%.500s%s%s", of_event ? of_event : "",
           of_event ? ", masks:" : "", description);
  COPY_TEXT(info->units, entry->unit);
  info->location = entry->is_system_wide ? PAPI_LOCATION_UNCORE : PAPI_LOCATION_CORE;
  tare_catalog_close(catalog);
  return PAPI_OK;
}

static int describe_energy(PAPI_event_info_t *info) {
  const struct energy_event *event = energy_named(info->symbol);
  COPY_TEXT(info->short_descr, event->description);
  COPY_TEXT(info->long_descr, event->description);
  /* PAPI gives powercap's events no units, which their names have. */
  if (event->component == COMPONENT_RAPL) COPY_TEXT(info->units, "nJ");
  info->location = PAPI_LOCATION_PACKAGE;
  info->data_type = PAPI_DATATYPE_UINT64;
  if (event->setting) info->value_type = PAPI_VALUETYPE_ABSOLUTE;
  if (event->setting) info->timescope = PAPI_TIMESCOPE_POINT;
  return PAPI_OK;
}

int PAPI_get_event_info(int code, PAPI_event_info_t *info) {
  if (!info) return refuse_null();
  int error = library_check();
  if (!error) error = event_check(code);
  if (!error) error = IS_PRESET(code) ? presets_prepare() : natives_prepare();
  if (error) return error;
  memset(info, 0, sizeof *info);
  info->event_code = (unsigned)code;
  info->component_index = PAPI_get_event_component(code);
  COPY_TEXT(info->symbol, event_name(code));
  if (component_is_energy(info->component_index)) return describe_energy(info);
  return IS_PRESET(code) ? describe_preset(code, info) : describe_native(code, info);
}
