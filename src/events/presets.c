#include "events/presets.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel/syscalls.h"
#include "support/error.h"
#include "support/text.h"

enum { MAX_USER_FILES = 16, MAX_SECTIONS = 1024 };

static const char *users_files(void) {
  const char *paths = secure_getenv("TARE_PRESETS");
  return paths ? paths : "";
}

bool presets_are_customised(const struct names *names) {
  return *users_files() || names_chosen_cpu(names);
}

/* Reads only the headings. Most sections are for other CPUs, and are never indexed. */
static int add_sections(struct names *names, const struct preset_file *file) {
  struct presets *presets = names->presets;
  struct statement statement;
  for (struct span rest = file->text; preset_skip_to_section(&rest);) {
    if (presets->count == MAX_SECTIONS)
      return fail(-E2BIG,
                  "the preset files have more than %d sections. Name fewer in TARE_PRESETS.",
                  MAX_SECTIONS);
    struct section *all = arena_grow(&names->arena, presets->sections, presets->count, sizeof *all);
    if (!all) return fail_no_memory();
    presets->sections = all;
    preset_take_statement(&rest, &statement);
    struct section *section = &all[presets->count++];
    *section = (struct section){file, true, statement.name, .body = rest};
    for (struct span ahead = rest;
         preset_take_statement(&ahead, &statement) && statement.kind <= STATEMENT_SOURCE;)
      if (statement.kind != STATEMENT_SOURCE) section->heading[statement.kind] = statement.text;
  }
  return 0;
}

static int read_users_file(struct names *names, struct preset_file *file) {
  char *buffer = malloc(PRESET_FILE_BYTES + 2);
  if (!buffer) return fail_no_memory();
  ssize_t length = sys_read_file(file->path, buffer, PRESET_FILE_BYTES + 2);
  const char *text = arena_copy(&names->arena, buffer, length > 0 ? (size_t)length : 0);
  free(buffer);
  if (length < 0)
    return fail((int)length, "cannot read the preset file %.300s: %s. Correct TARE_PRESETS.",
                file->path, strerror((int)-length));
  if (length > PRESET_FILE_BYTES)
    return fail(-E2BIG, "the preset file %.300s is larger than 1 MiB. Split it.", file->path);
  if (names->arena.exhausted) return fail_no_memory();
  file->text = (struct span){text, (size_t)length};
  span_skip(&file->text, "\xef\xbb\xbf");
  return preset_file_check(file);
}

static int add_users_files(struct names *names) {
  unsigned count = 0;
  int error = 0;
  for (struct span rest = span_of(users_files()); rest.length && !error;) {
    struct span path = span_take(&rest, ':');
    if (!path.length) continue;
    if (++count > MAX_USER_FILES)
      return fail(-E2BIG, "TARE_PRESETS names more than %d files. Join some.", MAX_USER_FILES);
    struct preset_file *file = arena_take(&names->arena, sizeof *file);
    if (!file) return fail_no_memory();
    file->path = arena_copy(&names->arena, path.text, path.length);
    error = read_users_file(names, file);
    if (!error) error = add_sections(names, file);
  }
  return error;
}

static int add_builtin_sections(struct names *names) {
  struct presets *presets = names->presets;
  struct section *all =
      arena_take(&names->arena, (presets->count + builtin_preset_section_count) * sizeof *all);
  if (!all) return fail_no_memory();
  if (presets->count) memcpy(all, presets->sections, presets->count * sizeof *all);
  presets->sections = all;
  for (size_t i = 0; i < builtin_preset_section_count; i++) {
    const struct preset_section *ours = &builtin_preset_sections[i];
    struct section *section = &all[presets->count++];
    *section = (struct section){ours->file, false, ours->name, .body = ours->body,
                                .entries = ours->entries};
    memcpy(section->heading, ours->heading, sizeof section->heading);
  }
  return 0;
}

static bool is_called(const struct section *section, struct span name) {
  return span_equals(section->name, name) || span_lists(section->heading[STATEMENT_ALIASES], name);
}

static int check_parents(const struct presets *presets) {
  for (const struct section *section = presets->sections;
       section < presets->sections + presets->count && section->is_users; section++) {
    struct span parent = section->heading[STATEMENT_INHERITS];
    bool found = !parent.length;
    for (size_t i = 0; i < presets->count && !found; i++)
      found = &presets->sections[i] != section && is_called(&presets->sections[i], parent);
    if (!found)
      return fail(-EINVAL, "%.300s:%u: there is no other section \"%.*s\" to inherit from.",
                  section->file->path, preset_file_line(section->file, parent.text),
                  QUOTED(parent));
  }
  return 0;
}

const struct presets *presets_load(struct names *names) {
  static const struct presets none;
  if (!names->presets && !names->error) {
    names->presets = arena_take(&names->arena, sizeof *names->presets);
    if (!names->presets) return &none; /* names_check() tells of it */
    int error = add_users_files(names);
    if (!error) error = add_builtin_sections(names);
    names->error = error ? error : check_parents(names->presets);
  }
  return names->error ? &none : names->presets;
}

enum fit { FIT_NONE, FIT_VENDOR, FIT_MODEL };

static enum fit fit_of(const struct section *section, const struct cpu_identity *identity) {
  enum fit fit = FIT_NONE;
  struct cpu_pattern pattern;
  struct span list = section->heading[STATEMENT_MATCH];
  if (!section->is_users && !span_begins(list, identity->vendor)) return fit; /* one vendor each */
  while (list.length) {
    struct span item = span_take(&list, ',');
    if (!span_begins(item, identity->vendor) || !cpu_pattern_parse(item, &pattern) ||
        !span_is(pattern.vendor, identity->vendor))
      continue;
    if (pattern.any)
      fit = FIT_VENDOR;
    else if (pattern.family == identity->family && pattern.first_model <= identity->model &&
             identity->model <= pattern.last_model)
      return FIT_MODEL;
  }
  return fit;
}

/* With its small cores switched off, a hybrid CPU has one PMU, which is called "cpu". */
static bool suits(const struct section *section, const struct pmu *core) {
  struct span type = section->heading[STATEMENT_CORE_TYPE];
  return !type.length || !core || span_is(type, core->name) ||
         (span_is(type, "cpu_core") && !core->one_of_core_types);
}

/* What says which sections apply: a name, or else an identity. */
struct wanted {
  struct span name;
  struct cpu_identity identity;
};

static struct wanted wanted_for(const struct names *names, const struct pmu *core) {
  const char *chosen = names_chosen_cpu(names);
  if (!chosen)
    return (struct wanted){.identity = arch_cpu_identity(
                               core && core->cpus ? (int)strtol(core->cpus, NULL, 10) : ANY_CPU)};
  struct wanted wanted = {.name = span_trim(span_of(chosen))};
  struct cpu_pattern pattern;
  if (!cpu_pattern_parse(wanted.name, &pattern) || pattern.any) return wanted;
  wanted =
      (struct wanted){.identity = {"", (unsigned)pattern.family, (unsigned)pattern.first_model}};
  memcpy(wanted.identity.vendor, pattern.vendor.text, pattern.vendor.length);
  return wanted;
}

/* The best of the users' sections, or of ours. A NULL core stands for any type. */
static struct section *find_model(const struct presets *presets, const struct wanted *wanted,
                                  const struct pmu *core, bool users) {
  struct section *best = NULL;
  struct span name = wanted->name;
  for (size_t i = 0; i < presets->count && name.length; i++) {
    if (!is_called(&presets->sections[i], name)) continue;
    name = presets->sections[i].name; /* the core types of a hybrid share this, not the aliases */
    break;
  }
  for (size_t i = 0; i < presets->count; i++) {
    struct section *section = &presets->sections[i];
    if (section->is_users != users || !suits(section, core)) continue;
    enum fit fit = name.length ? (is_called(section, name) ? FIT_MODEL : FIT_NONE)
                               : fit_of(section, &wanted->identity);
    if (fit == FIT_MODEL) return section;
    if (fit == FIT_VENDOR && !best) best = section;
  }
  return best;
}

static bool chain_holds(const struct chain *chain, const struct section *section) {
  for (unsigned i = 0; i < chain->count; i++)
    if (chain->sections[i] == section) return true;
  return false;
}

static void extend_chain(struct names *names, struct chain *chain, struct section *section) {
  if (chain_holds(chain, section)) return;
  if (chain->count < MAX_CHAIN)
    chain->sections[chain->count++] = section;
  else
    names->error =
        fail(-E2BIG, "more than %d preset sections apply to this CPU. Join some in %.300s.",
             MAX_CHAIN, chain->sections[0]->file->path);
}

/* Adds a section and those that it inherits from. A user's section of the same name as one of ours
 * comes along with it. */
static void add_lineage(struct names *names, struct chain *chain, const struct pmu *core,
                        struct section *section) {
  const struct presets *presets = presets_load(names);
  while (section && !names->error && !chain_holds(chain, section)) {
    extend_chain(names, chain, section);
    struct section *parent = NULL;
    for (size_t i = 0; i < presets->count; i++) {
      struct section *other = &presets->sections[i];
      if (!suits(other, core) || chain_holds(chain, other)) continue;
      if (other->is_users && !section->is_users && is_called(section, other->name))
        extend_chain(names, chain, other);
      else if (!parent && section->heading[STATEMENT_INHERITS].length &&
               other->is_users <= section->is_users &&
               is_called(other, section->heading[STATEMENT_INHERITS]))
        parent = other;
    }
    section = parent;
  }
}

static void put_users_first(struct chain *chain) {
  for (unsigned i = 1; i < chain->count; i++)
    for (unsigned j = i; j && chain->sections[j]->is_users > chain->sections[j - 1]->is_users;
         j--) {
      struct section *later = chain->sections[j];
      chain->sections[j] = chain->sections[j - 1];
      chain->sections[j - 1] = later;
    }
}

const struct chain *presets_chain(struct names *names, unsigned core_type) {
  static const struct chain none;
  const struct presets *presets = presets_load(names);
  if (!presets->count || !pmus_find(names)) return &none;
  struct chain *chain = &names->presets->chains[core_type];
  if (chain->count) return chain;
  const struct pmu *core = names->cores[core_type];
  struct wanted wanted = wanted_for(names, core);
  cpu_identity_print(&wanted.identity, chain->cpu);
  if (wanted.name.length) snprintf(chain->cpu, sizeof chain->cpu, "%.*s", QUOTED(wanted.name));
  struct section *users = find_model(presets, &wanted, core, true);
  struct section *ours = find_model(presets, &wanted, core, false);
  chain->model = ours ? ours : users;
  add_lineage(names, chain, core, users);
  add_lineage(names, chain, core, ours);
  for (size_t i = 0; i < presets->count; i++)
    if (span_is(presets->sections[i].name, "any") && suits(&presets->sections[i], core))
      extend_chain(names, chain, &presets->sections[i]);
  put_users_first(chain);
  return names->error ? &none : chain;
}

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

/* From the end, where the names of presets differ. */
static bool is_spelled(struct span written, struct span name) {
  if (written.length != name.length) return false;
  char last = text_lower(span_end(written)[-1]);
  return (last == text_lower(span_end(name)[-1]) || last == '.' || last == '_') &&
         span_spells(written, name, ".:_");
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
  for (unsigned type = 0; pmus_find(names) && type < names->core_count && !found; type++)
    found = presets_find(names, type, lookup, name);
  return found;
}

const struct definition *presets_find_anywhere(struct names *names, struct span name) {
  const struct presets *presets = presets_load(names);
  const struct definition *found = presets_find_on_any_type(names, LOOKUP_DESCRIPTION, name);
  for (size_t i = 0; i < presets->count && !found; i++)
    found = find_in(names, &presets->sections[i], LOOKUP_VALUE, name);
  return found;
}

struct span presets_vendor(struct names *names) {
  const struct chain *chain = presets_chain(names, 0);
  struct span id = span_of(chain->cpu);
  for (unsigned i = chain->count; i > 0; i--)
    if (chain->sections[i - 1]->heading[STATEMENT_MATCH].length)
      id = chain->sections[i - 1]->heading[STATEMENT_MATCH];
  return span_take(&id, '-');
}

static const struct section *find_chosen(struct names *names) {
  const struct presets *presets = presets_load(names);
  struct wanted wanted = wanted_for(names, NULL);
  const struct section *ours = find_model(presets, &wanted, NULL, false);
  return ours ? ours : find_model(presets, &wanted, NULL, true);
}

unsigned presets_core_types(struct names *names, const char *types[MAX_CORE_TYPES]) {
  const struct section *model = find_chosen(names);
  const struct presets *presets = presets_load(names);
  unsigned count = 0;
  for (size_t i = 0; model && i < presets->count && count < MAX_CORE_TYPES; i++) {
    const struct section *section = &presets->sections[i];
    struct span type = section->heading[STATEMENT_CORE_TYPE];
    if (type.length && section->is_users == model->is_users &&
        span_equals(section->name, model->name))
      types[count++] = arena_copy(&names->arena, type.text, type.length);
  }
  return count;
}

int presets_check_cpu(struct names *names) {
  if (find_chosen(names) || names_check(names)) return names_check(names);
  const struct presets *presets = presets_load(names);
  const char *known = "";
  for (size_t i = 0; i < presets->count && strlen(known) < ERROR_TEXT_SIZE; i++) {
    const struct section *section = &presets->sections[i];
    if (section->heading[STATEMENT_MATCH].length &&
        (!i || !span_equals(section[-1].name, section->name)))
      known =
          arena_print(&names->arena, "%s%s%.*s", known, *known ? ", " : "", QUOTED(section->name));
  }
  return fail(-ENOENT, "no presets are for a CPU called \"%.80s\". Use one of %s.",
              names->absent_cpu, known);
}

const char *definition_place(struct names *names, const struct definition *definition) {
  const struct preset_file *file = definition->section->file;
  return arena_print(&names->arena, "%s:%u", file->path,
                     preset_file_line(file, definition->statement.name.text));
}
