/* Loads the sections of the users' preset files and of ours. */
#include "events/tables/presets.h"

#include <errno.h>
#include <stdlib.h>

#include "kernel/syscalls.h"
#include "support/error.h"
#include "support/text.h"

enum { MAX_USER_FILES = 16, MAX_SECTIONS = 1024 };

static const char *users_files(const struct names *names) {
  const char *paths = names->without_users_files ? NULL : secure_getenv("TARE_PRESETS");
  return paths ? paths : "";
}

bool presets_are_customised(const struct names *names) {
  return *users_files(names) || names_chosen_cpu(names);
}

/* Reads only the headings. Most sections are for other CPUs, and are never indexed. */
static int add_sections(struct names *names, const struct preset_file *file) {
  struct presets *presets = names->presets;
  struct statement statement;
  for (struct slice rest = file->text; preset_skip_to_section(&rest);) {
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
    for (struct slice ahead = rest;
         preset_take_statement(&ahead, &statement) && statement.kind <= STATEMENT_SOURCE;)
      if (statement.kind != STATEMENT_SOURCE) section->heading[statement.kind] = statement.text;
  }
  return 0;
}

static int read_users_file(struct names *names, struct preset_file *file) {
  char *buffer = malloc(PRESET_FILE_BYTES + 2);
  if (!buffer) return fail_no_memory();
  ssize_t length = sys_read_file(file->path, buffer, PRESET_FILE_BYTES + 2);
  if (length > 0) preset_unify_line_ends(buffer, (size_t)length);
  const char *text = arena_copy(&names->arena, buffer, length > 0 ? (size_t)length : 0);
  free(buffer);
  if (length < 0)
    return fail((int)length, "cannot read the preset file %.300s: %s. Correct TARE_PRESETS.",
                file->path, strerror((int)-length));
  if (length > PRESET_FILE_BYTES)
    return fail(-E2BIG, "the preset file %.300s is larger than 1 MiB. Split it.", file->path);
  if (names->arena.exhausted) return fail_no_memory();
  file->text = (struct slice){text, (size_t)length};
  slice_skip(&file->text, "\xef\xbb\xbf");
  return preset_file_check(file);
}

static int add_users_files(struct names *names) {
  unsigned count = 0;
  int error = 0;
  for (struct slice rest = slice_of(users_files(names)); rest.length && !error;) {
    struct slice path = slice_take(&rest, ':');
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

static struct slice slice_at(const struct preset_file *file, struct preset_place place) {
  return (struct slice){file->text.text + place.offset, place.length};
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
    section->file = &builtin_preset_files[ours->file];
    section->name = slice_at(section->file, ours->name);
    section->body = slice_at(section->file, ours->body);
    section->entries = &builtin_preset_entries[ours->first_entry];
    section->matches = &builtin_preset_matches[ours->first_match];
    for (size_t kind = 0; kind < HEADING_KINDS; kind++)
      section->heading[kind] = slice_at(section->file, ours->heading[kind]);
  }
  return 0;
}

bool section_is_called(const struct section *section, struct slice name) {
  return slice_equals(section->name, name) ||
         slice_lists(section->heading[STATEMENT_ALIASES], name);
}

static int check_parents(const struct presets *presets) {
  for (const struct section *section = presets->sections;
       section < presets->sections + presets->count && section->is_users; section++) {
    struct slice parent = section->heading[STATEMENT_INHERITS];
    bool found = !parent.length;
    for (size_t i = 0; i < presets->count && !found; i++)
      found = &presets->sections[i] != section && section_is_called(&presets->sections[i], parent);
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
