/* Finds a name's definition in the sections. */
#include "events/presets.h"

const struct section *presets_index(struct names *names, struct section *section) {
  struct definition definition = {.source = span_of(""), .section = section};
  struct span rest = section->body;
  while (!section->is_indexed && preset_take_statement(&rest, &definition.statement) &&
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
  section->is_indexed = true;
  return section;
}

static enum lookup lookup_of(enum statement_kind kind) {
  if (kind == STATEMENT_DESCRIBE) return LOOKUP_DESCRIPTION;
  return kind == STATEMENT_GROUP ? LOOKUP_GROUP : LOOKUP_VALUE;
}

static bool is_spelled(struct span written, struct span name) {
  return span_spells(written, name, ".:_");
}

static struct statement statement_at(const struct preset_file *file, uint32_t line) {
  struct statement statement = {.text = span_of("")};
  struct span rest = span_between(file->text.text + line, span_end(file->text));
  if (line) preset_take_statement(&rest, &statement);
  return statement;
}

static const struct definition *find_entry(struct names *names, const struct section *section,
                                           enum lookup lookup, struct span name) {
  const struct preset_file *file = section->file;
  struct definition *found = NULL;
  for (const struct preset_entry *entry = section->entries; entry->line; entry++) {
    if (entry->name_length != name.length) continue;
    struct span written = {file->text.text + entry->line + entry->name_column, entry->name_length};
    if (!is_spelled(written, name)) continue;
    struct statement statement = statement_at(file, entry->line);
    if (lookup_of(statement.kind) != lookup) continue;
    found = arena_take(&names->arena, sizeof *found);
    if (found)
      *found = (struct definition){statement, statement_at(file, entry->source_line).text, section};
  }
  return found;
}

/* A later definition wins over an earlier one. */
static const struct definition *find_in(struct names *names, struct section *section,
                                        enum lookup lookup, struct span name) {
  if (section->entries && !section->is_indexed) return find_entry(names, section, lookup, name);
  for (size_t i = presets_index(names, section)->count; i > 0; i--) {
    const struct statement *statement = &section->definitions[i - 1].statement;
    if (lookup_of(statement->kind) == lookup && is_spelled(statement->name, name))
      return &section->definitions[i - 1];
  }
  return NULL;
}

const struct definition *presets_find(struct names *names, unsigned core_type, enum lookup lookup,
                                      struct span name) {
  const struct chain *chain = presets_chain(names, core_type);
  const struct definition *found = NULL;
  for (unsigned i = 0; i < chain->count && !found; i++)
    found = find_in(names, chain->sections[i], lookup, name);
  return found;
}

const struct definition *presets_find_on_any_type(struct names *names, enum lookup lookup,
                                                  struct span name) {
  const struct definition *found = NULL;
  for (unsigned type = 0; pmus_find_cores(names) && type < names->core_count && !found; type++)
    found = presets_find(names, type, lookup, name);
  return found;
}

const struct definition *presets_find_general(struct names *names, struct span name) {
  const struct presets *presets = presets_load(names);
  for (size_t i = 0; i < presets->count; i++)
    if (!presets->sections[i].is_users && span_is(presets->sections[i].name, "any"))
      return find_in(names, &presets->sections[i], LOOKUP_VALUE, name);
  return NULL;
}

bool definitions_agree(const struct definition *a, const struct definition *b) {
  return a && b && a->statement.kind == b->statement.kind &&
         span_equals(a->statement.text, b->statement.text);
}

const struct definition *presets_find_anywhere(struct names *names, struct span name) {
  const struct presets *presets = presets_load(names);
  const struct definition *found = presets_find_on_any_type(names, LOOKUP_DESCRIPTION, name);
  for (size_t i = 0; i < presets->count && !found; i++)
    found = find_in(names, &presets->sections[i], LOOKUP_VALUE, name);
  return found;
}

const char *definition_place(struct names *names, const struct definition *definition) {
  const struct preset_file *file = definition->section->file;
  return arena_print(&names->arena, "%s:%u", file->path,
                     preset_file_line(file, definition->statement.name.text));
}

const char *definition_members(struct names *names, const struct definition *group) {
  const char *list = "";
  for (struct span rest = group->statement.text; rest.length;) {
    struct span member = span_take(&rest, ',');
    if (member.length)
      list = arena_print(&names->arena, "%s%s%.*s", list, *list ? "," : "", (int)member.length,
                         member.text);
  }
  return list;
}
