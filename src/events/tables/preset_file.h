/* The syntax of preset files, which docs/events.md describes. */
#ifndef TARE_EVENTS_PRESET_FILE_H
#define TARE_EVENTS_PRESET_FILE_H

#include "kernel/cpu.h"
#include "support/slice.h"

enum { PRESET_FILE_BYTES = 1 << 20, PRESET_FILE_STATEMENTS = 10000, PRESET_LINE_BYTES = 4096 };

struct preset_file {
  const char *path;
  struct slice text;
};

enum statement_kind {
  STATEMENT_TITLE, /* these five head a section */
  STATEMENT_ALIASES,
  STATEMENT_MATCH,
  STATEMENT_CORE_TYPE,
  STATEMENT_INHERITS,
  STATEMENT_SOURCE,
  STATEMENT_EVENT,
  STATEMENT_FORMULA,
  STATEMENT_ABSENT,
  STATEMENT_DESCRIBE,
  STATEMENT_GROUP,
  STATEMENT_SECTION,
  STATEMENT_VERSION,
  STATEMENT_MALFORMED
};
enum { HEADING_KINDS = STATEMENT_SOURCE };

/* Where a definition stands. Its line and its source's are offsets in the file, and 0 is none. */
struct preset_entry {
  uint32_t line, source_line;
  uint16_t name_column, name_length;
};

/* One item of a `match:` list of ours, less its vendor, which is the same for the whole list. */
struct preset_match {
  uint16_t family, first_model, last_model;
};

struct preset_place {
  uint32_t offset, length;
};

/* It has places in its file and in the tables below, as pointers would be relocated at start-up. */
struct preset_section {
  uint32_t file;
  uint32_t first_entry; /* a row of zeros ends them */
  uint32_t first_match; /* likewise; none for "any" */
  struct preset_place name, body, heading[HEADING_KINDS];
};

/* CMake writes these from presets/. */
extern const struct preset_file builtin_preset_files[];
extern const struct preset_entry builtin_preset_entries[];
extern const struct preset_match builtin_preset_matches[];
extern const struct preset_section builtin_preset_sections[];
extern const size_t builtin_preset_file_count, builtin_preset_section_count;

struct statement {
  enum statement_kind kind;
  struct slice name, unit, text; /* a malformed statement's text is its whole line */
};

/* Takes the next statement, past blank lines and comments. False at the end. */
bool preset_take_statement(struct slice *rest, struct statement *statement);

/* Makes every line end in LF, in place. */
void preset_unify_line_ends(char *text, size_t length);

/* Moves to the start of the next section's first line. False if there is none. */
bool preset_skip_to_section(struct slice *rest);

/* Returns 0, or fail() with the line and column of the first fault. */
int preset_file_check(const struct preset_file *file);

unsigned preset_file_line(const struct preset_file *file, const char *place);

/* One item of a `match:` list. */
struct cpu_pattern {
  struct slice vendor;
  bool any; /* every CPU of the vendor */
  uint64_t family, first_model, last_model;
};

bool cpu_pattern_parse(struct slice text, struct cpu_pattern *pattern);

void cpu_identity_print(const struct cpu_identity *identity, char text[CPU_TEXT_SIZE]);

#endif
