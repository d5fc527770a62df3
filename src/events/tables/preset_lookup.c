#include "events/tables/preset_lookup.h"

#include <tare/events.h>

#include "events/tables/cores.h"
#include "events/tables/preset_chain.h"
#include "support/text.h"

static enum lookup lookup_of(enum statement_kind kind) {
  if (kind == STATEMENT_DESCRIBE) return LOOKUP_DESCRIPTION;
  return kind == STATEMENT_GROUP ? LOOKUP_GROUP : LOOKUP_VALUE;
}

static bool is_spelled(struct slice written, struct slice name) {
  return slice_spells(written, name, ".:_");
}

/* The definition's slot, or the empty one where it would be. The hash keeps only letters and
 * digits, in which all spellings agree. */
static const struct definition **slot_for(const struct section *section, enum lookup lookup,
                                          struct slice name) {
  uint32_t hash = lookup;
  for (const char *c = name.text; c < slice_end(name); c++)
    if (text_is_digit(*c) || (text_is_letter(*c) && *c != '_'))
      hash = (hash ^ (unsigned char)text_lower(*c)) * 16777619;
  for (size_t place = hash;; place++) {
    const struct definition **slot = &section->slots[place % section->slot_count];
    if (!*slot ||
        (lookup_of((*slot)->statement.kind) == lookup && is_spelled((*slot)->statement.name, name)))
      return slot;
  }
}

/* A later definition wins over an earlier one. */
static void fill_slots(struct names *names, struct section *section) {
  section->slot_count = 2 * section->count + 1;
  section->slots = arena_take(&names->arena, section->slot_count * sizeof(struct definition *));
  for (size_t i = 0; i < section->count && section->slots; i++) {
    const struct statement *statement = &section->definitions[i].statement;
    *slot_for(section, lookup_of(statement->kind), statement->name) = &section->definitions[i];
  }
}

const struct section *presets_index(struct names *names, struct section *section) {
  struct definition definition = {.source = slice_of(""), .section = section};
  struct slice rest = section->body;
  if (section->is_indexed) return section;
  while (preset_take_statement(&rest, &definition.statement) &&
         definition.statement.kind < STATEMENT_SECTION) {
    if (definition.statement.kind == STATEMENT_SOURCE)
      definition.source = definition.statement.text;
    if (definition.statement.kind <= STATEMENT_SOURCE) continue;
    struct definition *all =
        arena_grow(&names->arena, section->definitions, section->count, sizeof *all);
    if (!all) break;
    section->definitions = all;
    all[section->count++] = definition;
  }
  fill_slots(names, section);
  section->is_indexed = true;
  return section;
}

static struct statement statement_at(const struct preset_file *file, uint32_t line) {
  struct statement statement = {.text = slice_of("")};
  struct slice rest = slice_between(file->text.text + line, slice_end(file->text));
  if (line) preset_take_statement(&rest, &statement);
  return statement;
}

static const struct definition *find_entry(struct names *names, const struct section *section,
                                           enum lookup lookup, struct slice name) {
  const struct preset_file *file = section->file;
  struct definition *found = NULL;
  for (const struct preset_entry *entry = section->entries; entry->line; entry++) {
    if (entry->name_length != name.length) continue;
    struct slice written = {file->text.text + entry->line + entry->name_column, entry->name_length};
    if (!is_spelled(written, name)) continue;
    struct statement statement = statement_at(file, entry->line);
    if (lookup_of(statement.kind) != lookup) continue;
    found = arena_take(&names->arena, sizeof *found);
    if (found)
      *found = (struct definition){statement, statement_at(file, entry->source_line).text, section};
  }
  return found;
}

static const struct definition *find_in(struct names *names, struct section *section,
                                        enum lookup lookup, struct slice name) {
  if (section->entries && !section->is_indexed) return find_entry(names, section, lookup, name);
  return presets_index(names, section)->slots ? *slot_for(section, lookup, name) : NULL;
}

const struct definition *presets_find(struct names *names, unsigned core_type, enum lookup lookup,
                                      struct slice name) {
  const struct chain *chain = presets_chain(names, core_type);
  const struct definition *found = NULL;
  for (unsigned i = 0; i < chain->count && !found; i++)
    found = find_in(names, chain->sections[i], lookup, name);
  return found;
}

const struct definition *presets_find_on_any_type(struct names *names, enum lookup lookup,
                                                  struct slice name) {
  const struct definition *found = NULL;
  for (unsigned type = 0; pmus_find_cores(names) && type < names->core_count && !found; type++)
    found = presets_find(names, type, lookup, name);
  return found;
}

const struct definition *presets_find_general(struct names *names, struct slice name) {
  const struct presets *presets = presets_load(names);
  for (size_t i = 0; i < presets->count; i++)
    if (!presets->sections[i].is_users && slice_is(presets->sections[i].name, "any"))
      return find_in(names, &presets->sections[i], LOOKUP_VALUE, name);
  return NULL;
}

bool definitions_agree(const struct definition *a, const struct definition *b) {
  return a && b && a->statement.kind == b->statement.kind &&
         slice_equals(a->statement.text, b->statement.text);
}

const struct definition *presets_find_anywhere(struct names *names, struct slice name) {
  const struct presets *presets = presets_load(names);
  const struct definition *found = presets_find_on_any_type(names, LOOKUP_DESCRIPTION, name);
  for (size_t i = 0; i < presets->count && !found; i++)
    found = find_in(names, &presets->sections[i], LOOKUP_VALUE, name);
  return found;
}

int definition_kind(const struct statement *statement) {
  if (statement->kind == STATEMENT_GROUP) return TARE_KIND_GROUP;
  if (statement->kind == STATEMENT_EVENT) return TARE_KIND_VENDOR;
  return slice_begins(statement->name, "PAPI_") ? TARE_KIND_PRESET : TARE_KIND_METRIC;
}

const char *definition_place(struct names *names, const struct definition *definition) {
  const struct preset_file *file = definition->section->file;
  return arena_print(&names->arena, "%s:%u", file->path,
                     preset_file_line(file, definition->statement.name.text));
}

const char *definition_members(struct names *names, const struct definition *group) {
  const char *list = "";
  for (struct slice rest = group->statement.text; rest.length;) {
    struct slice member = slice_take(&rest, ',');
    if (member.length)
      list = arena_print(&names->arena, "%s%s%.*s", list, *list ? "," : "", (int)member.length,
                         member.text);
  }
  return list;
}
