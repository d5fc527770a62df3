#include "events/tables/preset_file.h"

#include <errno.h>
#include <stdio.h>

#include "events/formula.h"
#include "support/error.h"
#include "support/text.h"

static struct slice without_comment(struct slice line) {
  for (const char *mark = slice_find(line, '#'); mark;) {
    if (mark == line.text || text_is_space(mark[-1]))
      return slice_trim(slice_between(line.text, mark));
    mark = slice_find(slice_between(mark + 1, slice_end(line)), '#');
  }
  return line;
}

/* Moves past a word that space follows. */
static bool skip_word(struct slice *text, const char *word) {
  struct slice rest = *text;
  if (!slice_skip(&rest, word) || !rest.length || !text_is_space(*rest.text)) return false;
  *text = slice_trim(rest);
  return true;
}

/* Moves past "key:". */
static bool skip_key(struct slice *text, const char *key) {
  struct slice rest = *text;
  if (!slice_skip(&rest, key)) return false;
  rest = slice_trim(rest);
  if (!slice_skip(&rest, ":")) return false;
  *text = slice_trim(rest);
  return true;
}

static struct statement parse_definition(struct slice line) {
  struct statement statement = {.kind = STATEMENT_FORMULA, .name = slice_take(&line, '=')};
  statement.text = slice_trim(line);
  if (skip_word(&statement.name, "event")) {
    statement.kind = STATEMENT_EVENT;
  } else if (skip_word(&statement.name, "group")) {
    statement.kind = STATEMENT_GROUP;
  } else if (skip_word(&statement.name, "describe")) {
    statement.kind = STATEMENT_DESCRIBE;
    if (slice_end(statement.name)[-1] == ']' && slice_find(statement.name, '[')) {
      struct slice rest = statement.name;
      statement.name = slice_take(&rest, '[');
      statement.unit = slice_take(&rest, ']');
    }
    return statement;
  }
  if (statement.kind != STATEMENT_GROUP && skip_key(&statement.text, "absent"))
    statement.kind = STATEMENT_ABSENT;
  return statement;
}

static struct statement parse_statement(struct slice line) {
  static const char *const keys[] = {"title",     "aliases",  "match",
                                     "core-type", "inherits", "source"};
  struct slice rest = line;
  for (size_t kind = 0; kind < COUNT_OF(keys); kind++)
    if (text_lower(*line.text) == *keys[kind] && skip_key(&rest, keys[kind]))
      return (struct statement){.kind = (enum statement_kind)kind, .text = rest};
  if (*line.text == '[') {
    rest = slice_trim(slice_between(line.text + 1, slice_end(line) - (line.length > 1)));
    if (slice_end(line)[-1] == ']' && skip_word(&rest, "cpu"))
      return (struct statement){.kind = STATEMENT_SECTION, .name = rest, .text = line};
  } else if (slice_find(line, '=')) {
    return parse_definition(line);
  } else if (skip_word(&rest, "tare-presets")) {
    return (struct statement){.kind = STATEMENT_VERSION, .text = rest};
  }
  return (struct statement){.kind = STATEMENT_MALFORMED, .text = line};
}

/* CR, and Unicode's next line, line separator and paragraph separator. */
void preset_unify_line_ends(char *text, size_t length) {
  static const char *const ends[] = {"\r", "\xc2\x85", "\xe2\x80\xa8", "\xe2\x80\xa9"};
  for (size_t at = 0; at < length; at++) {
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
      if (text[at] != *ends[i]) continue;
      size_t size = strlen(ends[i]);
      if (size > length - at || memcmp(text + at, ends[i], size) != 0) continue;
      memset(text + at, ' ', size);
      if (at + size == length || text[at + size] != '\n') text[at + size - 1] = '\n';
    }
  }
}

bool preset_take_statement(struct slice *rest, struct statement *statement) {
  while (rest->length) {
    struct slice line = without_comment(slice_take(rest, '\n'));
    if (!line.length) continue;
    *statement = parse_statement(line);
    return true;
  }
  return false;
}

bool preset_skip_to_section(struct slice *rest) {
  const char *begin = rest->text, *end = slice_end(*rest);
  for (const char *bracket = slice_find(*rest, '['); bracket;) {
    const char *line = bracket;
    while (line > begin && line[-1] != '\n' && text_is_space(line[-1])) line--;
    if (line == begin || line[-1] == '\n') {
      *rest = slice_between(line, end);
      return true;
    }
    bracket = slice_find(slice_between(bracket + 1, end), '[');
  }
  *rest = slice_between(end, end);
  return false;
}

unsigned preset_file_line(const struct preset_file *file, const char *place) {
  unsigned line = 1;
  for (const char *c = file->text.text; c < place; c++) line += *c == '\n';
  return line;
}

bool cpu_pattern_parse(struct slice text, struct cpu_pattern *pattern) {
  *pattern = (struct cpu_pattern){.vendor = slice_take(&text, '-')};
  if (!pattern->vendor.length || pattern->vendor.length >= CPU_VENDOR_SIZE) return false;
  if (slice_is(text, "any")) return pattern->any = true;
  unsigned family_base = slice_is(pattern->vendor, "arm") ? 16 : 10;
  if (!slice_to_integer(slice_take(&text, '-'), family_base, &pattern->family)) return false;
  bool range = slice_find(text, '.');
  struct slice first = slice_take(&text, '.');
  return (!range || slice_skip(&text, ".")) && slice_to_integer(first, 16, &pattern->first_model) &&
         slice_to_integer(range ? slice_trim(text) : first, 16, &pattern->last_model) &&
         pattern->first_model <= pattern->last_model;
}

void cpu_identity_print(const struct cpu_identity *identity, char text[CPU_TEXT_SIZE]) {
  snprintf(text, CPU_TEXT_SIZE,
           slice_is(slice_of(identity->vendor), "arm") ? "%s-%X-%03X" : "%s-%u-%02X",
           *identity->vendor ? identity->vendor : "unknown", identity->family, identity->model);
}

static int fail_at(const struct preset_file *file, const char *place, const char *what) {
  const char *line = place;
  while (line > file->text.text && line[-1] != '\n') line--;
  return fail(-EINVAL, "%.300s:%u:%td: %s.", file->path, preset_file_line(file, place),
              place - line + 1, what);
}

static bool is_name(struct slice name, const char *punctuation) {
  for (const char *c = name.text; c < slice_end(name); c++)
    if (!text_is_letter(*c) && (c == name.text || (!text_is_digit(*c) && !strchr(punctuation, *c))))
      return false;
  return name.length > 0;
}

static int check_match(const struct preset_file *file, struct slice list) {
  while (list.length) {
    struct slice item = slice_take(&list, ',');
    struct cpu_pattern pattern;
    if (item.length && !cpu_pattern_parse(item, &pattern))
      return fail_at(file, item.text,
                     "expected a CPU such as GenuineIntel-6-55, AuthenticAMD-25-60..7F, arm-41-D0C "
                     "or arm-any");
  }
  return 0;
}

static int check_statement(const struct preset_file *file, const struct statement *statement) {
  enum statement_kind kind = statement->kind;
  struct formula_fault fault;
  if (kind == STATEMENT_MALFORMED || kind == STATEMENT_VERSION)
    return fail_at(
        file, statement->text.text,
        "expected [cpu NAME], NAME = FORMULA, or a line that begins with event, describe, "
        "group, title:, aliases:, match:, core-type:, inherits: or source:");
  if (kind >= STATEMENT_EVENT && !is_name(statement->name, kind == STATEMENT_SECTION ? ".-" : "."))
    return fail_at(file, statement->name.text,
                   "expected a name: a letter, then letters, digits, dots and underscores");
  if (!statement->text.length)
    return fail_at(file, statement->text.text, "the line ends where its value should begin");
  if (kind == STATEMENT_FORMULA && !formula_parse(statement->text, NULL, &fault))
    return fail_at(file, fault.where, fault.what);
  return kind == STATEMENT_MATCH ? check_match(file, statement->text) : 0;
}

static int check_characters(const struct preset_file *file) {
  const char *line = file->text.text;
  for (const char *c = line; c < slice_end(file->text); c++) {
    if ((unsigned char)*c < ' ' && !text_is_space(*c))
      return fail_at(file, c, "a control character. Save the file as UTF-8 text");
    if (*c == '\n') line = c + 1;
    if (c - line > PRESET_LINE_BYTES) return fail_at(file, c, "the line is longer than 4096 bytes");
  }
  return 0;
}

int preset_file_check(const struct preset_file *file) {
  struct slice rest = file->text;
  struct statement statement = {.text = rest};
  int error = check_characters(file);
  if (error) return error;
  if (!preset_take_statement(&rest, &statement) || statement.kind != STATEMENT_VERSION)
    return fail_at(file, statement.text.text, "a preset file must begin with \"tare-presets 1\"");
  if (!slice_is(statement.text, "1"))
    return fail_at(file, statement.text.text, "this libtare reads version 1 only. Use a newer one");
  enum { BEFORE_SECTIONS, IN_HEADING, IN_BODY } state = BEFORE_SECTIONS;
  for (unsigned count = 1; !error && preset_take_statement(&rest, &statement); count++) {
    const char *place = statement.name.text ? statement.name.text : statement.text.text;
    error = check_statement(file, &statement);
    if (statement.kind == STATEMENT_SECTION) state = IN_HEADING;
    if (!error && state == BEFORE_SECTIONS)
      error = fail_at(file, place, "this is outside any section. Put [cpu any] before it");
    if (!error && state == IN_BODY && (int)statement.kind < HEADING_KINDS)
      error = fail_at(file, place, "this belongs before the section's first definition");
    if (!error && count > PRESET_FILE_STATEMENTS)
      error = fail_at(file, place, "the file has more than 10000 statements. Split it");
    if (statement.kind >= STATEMENT_EVENT && statement.kind <= STATEMENT_GROUP) state = IN_BODY;
  }
  return error;
}
