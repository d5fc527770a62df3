#include "events/name/listing.h"

#include <stdio.h>
#include <tare/events.h>

#include "events/name/libpfm.h"
#include "events/tables/cores.h"
#include "events/tables/generic.h"
#include "events/tables/preset_chain.h"
#include "events/tables/preset_lookup.h"
#include "events/tables/presets.h"
#include "events/tables/tracepoints.h"
#include "events/tables/vendor_events.h"

static void list_generic(int kind, const struct name_visitor *visitor) {
  struct generic_event event;
  for (size_t i = 0; generic_event(i, &event); i++)
    if ((event.type == PERF_TYPE_SOFTWARE) == (kind == TARE_KIND_SOFTWARE))
      name_visit(visitor, kind, event.name, event.alias, event.description);
  if (kind == TARE_KIND_SOFTWARE)
    name_visit(visitor, kind, "duration_time", "", "Elapsed time, whether running or not");
}

/* Like units, as a socket's memory controllers are, are listed once, as their family. */
static void list_sysfs(struct names *names, const struct name_visitor *visitor) {
  for (size_t i = 0; pmus_find_all(names) && i < names->pmu_count; i++) {
    struct pmu *pmu = names->pmus[i];
    struct slice family = pmu_family(pmu);
    if (i && slice_equals(family, pmu_family(names->pmus[i - 1]))) continue;
    const struct pmu_folder *aliases = pmu_list(names, pmu, "events");
    for (size_t a = 0; a < aliases->count; a++) {
      const char *alias = aliases->files[a];
      char name[PMU_FILE_SIZE], terms[PMU_FILE_SIZE];
      struct perf_event_attr unused;
      if (strchr(alias, '.') ||
          (pmu->kind == PMU_CORE && generic_encode(slice_of(alias), false, &unused)))
        continue;
      snprintf(name, sizeof name, "%.*s/%s/", QUOTED(family), alias);
      name_visit(visitor, TARE_KIND_SYSFS, name, "", pmu_read(pmu, "events", alias, "", terms));
    }
  }
}

static void list_tracepoints(struct names *names, const struct name_visitor *visitor) {
  for (struct slice rest = tracepoints_list(names); rest.length;) {
    struct slice line = slice_take(&rest, '\n');
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)line.length, line.text);
    name_visit(visitor, TARE_KIND_TRACEPOINT, name, "", "");
  }
}

const char *names_description(struct names *names, struct slice name) {
  const struct definition *found = presets_find_on_any_type(names, LOOKUP_DESCRIPTION, name);
  return found ? arena_copy(&names->arena, found->statement.text.text, found->statement.text.length)
               : "";
}

/* A description does not tell a vendor's event from a formula. */
static bool may_be_of_kind(const struct statement *statement, int kind) {
  return definition_kind(statement) == kind ||
         (statement->kind == STATEMENT_DESCRIBE && kind == TARE_KIND_VENDOR);
}

/* A name may be defined and described many times over. One statement stands for it: the
 * description if it has one, since those are in a helpful order and cover absent presets too. */
static bool stands_for_name(struct names *names, const struct definition *definition, int kind) {
  struct slice name = definition->statement.name;
  if (kind == TARE_KIND_GROUP)
    return presets_find_on_any_type(names, LOOKUP_GROUP, name) == definition;
  const struct definition *value = presets_find_on_any_type(names, LOOKUP_VALUE, name);
  const struct definition *described = presets_find_on_any_type(names, LOOKUP_DESCRIPTION, name);
  return definition == (described ? described : value) &&
         definition_kind(&(value ? value : definition)->statement) == kind;
}

static bool applies(struct names *names, const struct section *section) {
  for (unsigned type = 0; pmus_find_cores(names) && type < names->core_count; type++) {
    const struct chain *chain = presets_chain(names, type);
    for (unsigned i = 0; i < chain->count; i++)
      if (chain->sections[i] == section) return true;
  }
  return false;
}

static void list_defined(struct names *names, int kind, const struct name_visitor *visitor) {
  const struct presets *presets = presets_load(names);
  for (size_t s = 0; s < presets->count; s++) {
    if (!applies(names, &presets->sections[s])) continue;
    const struct section *section = presets_index(names, &presets->sections[s]);
    for (size_t i = 0; i < section->count; i++) {
      const struct definition *definition = &section->definitions[i];
      struct slice name = definition->statement.name;
      if (!may_be_of_kind(&definition->statement, kind) || !name_is_wanted(visitor, name) ||
          !stands_for_name(names, definition, kind))
        continue;
      name_visit(visitor, kind, arena_copy(&names->arena, name.text, name.length), "",
                 kind == TARE_KIND_GROUP ? "" : names_description(names, name));
    }
  }
}

struct vendor_listing {
  struct names *names;
  const struct name_visitor *visitor;
};

static void visit_vendors(void *context, const struct vendor_event *event) {
  const struct vendor_listing *listing = context;
  char name[VENDOR_NAME_SIZE];
  vendor_event_name(event, name);
  if (!presets_find_on_any_type(listing->names, LOOKUP_VALUE, slice_of(name)))
    name_visit(listing->visitor, TARE_KIND_VENDOR, name, "",
               names_description(listing->names, slice_of(name)));
}

static bool wants_vendors(void *context, struct slice beginning) {
  return name_is_wanted(((const struct vendor_listing *)context)->visitor, beginning);
}

static void list_vendors(struct names *names, const struct name_visitor *visitor) {
  list_defined(names, TARE_KIND_VENDOR, visitor);
  vendor_visit(names, &(struct vendor_visitor){visit_vendors, wants_vendors,
                                               &(struct vendor_listing){names, visitor}});
}

void names_list(struct names *names, uint64_t kinds, const struct name_visitor *visitor) {
  for (int kind = TARE_KIND_GENERIC; kind <= TARE_KIND_GROUP; kind <<= 1) {
    if (!(kinds & (uint64_t)kind)) continue;
    if (kind == TARE_KIND_GENERIC || kind == TARE_KIND_SOFTWARE)
      list_generic(kind, visitor);
    else if (kind == TARE_KIND_SYSFS)
      list_sysfs(names, visitor);
    else if (kind == TARE_KIND_VENDOR)
      list_vendors(names, visitor);
    else if (kind == TARE_KIND_LIBPFM)
      libpfm_list(names, visitor);
    else if (kind != TARE_KIND_TRACEPOINT)
      list_defined(names, kind, visitor);
    else if (!names->absent_cpu)
      list_tracepoints(names, visitor);
  }
}
