#include "events/tables/vendor_table.h"

#include "event_tables.inc"
#include "events/tables/inflate.h"
#include "support/text.h"

enum { FIRST_KEY = 128 }; /* a line ends with a byte for each list that has it */

/* Each use of the index defines only the macros that it needs. */
enum file {
#define PLAIN_FILE(name) FILE_##name,
#define PACKED_FILE(name) FILE_##name,
#include "events/tables/lists/index.def"
  FILE_none
};

enum {
#define LIST(key, ...) KEY_##key,
#include "events/tables/lists/index.def"
  KEY_COUNT
};
_Static_assert(FIRST_KEY + KEY_COUNT <= UINT8_MAX, "a list's key must fit a byte");

static const struct vendor_list lists[] = {
#define LIST(key, name, aliases, title, version, core_type, libpfm, plain, packed, traits) \
  {name, aliases, title, version, core_type, libpfm, FILE_##plain, FILE_##packed, traits},
#include "events/tables/lists/index.def"
};

static const struct vendor_match matches[] = {
#define MATCH(key, ...) {__VA_ARGS__, KEY_##key},
#include "events/tables/lists/index.def"
};

static const char packed_prefixes[][20] = {
#define PACKED_PREFIX(text) text,
#include "events/tables/lists/index.def"
};

const struct vendor_match *vendor_match_at(size_t index) {
  return index < COUNT_OF(matches) ? &matches[index] : NULL;
}

const struct vendor_list *vendor_list_of(const struct vendor_match *match) {
  return &lists[match->list];
}

const struct vendor_list *vendor_list_of_chips(void) {
  return &lists[KEY_soc];
}

static struct slice unpacked(struct names *names, enum file file, struct slice bytes, size_t size) {
  if (!names->unpacked) names->unpacked = arena_take(&names->arena, FILE_none * sizeof bytes);
  if (!names->unpacked) return slice_of("");
  if (!names->unpacked[file].text) names->unpacked[file] = inflate_into(&names->arena, bytes, size);
  return names->unpacked[file];
}

static struct slice text_of(struct names *names, enum file file) {
#define PLAIN_FILE(name) \
  if (file == FILE_##name) return (struct slice)SLICE(name##_bytes);
#define PACKED_FILE(name)  \
  if (file == FILE_##name) \
    return unpacked(names, file, (struct slice)SLICE(name##_bytes), name##_size);
#include "events/tables/lists/index.def"
  return slice_of("");
}

static bool is_packed(struct slice name) {
  for (size_t i = 0; i < COUNT_OF(packed_prefixes); i++)
    if (slice_begins(name, packed_prefixes[i])) return true;
  return false;
}

/* As strcmp(), with the line that begins at `line`. */
static int compare_heading(struct slice heading, const char *line) {
  for (size_t i = 0; i < heading.length; i++) {
    if (line[i] == '\n') return 1;
    int difference = (unsigned char)text_lower(heading.text[i]) - text_lower(line[i]);
    if (difference) return difference;
  }
  return line[heading.length] == '\n' ? 0 : -1;
}

static const char *next_line(const char *place, const char *end) {
  return (const char *)memchr(place, '\n', (size_t)(end - place)) + 1;
}

/* The text from a heading on, or nothing. Headings are sorted, and other lines are indented. */
static struct slice from_heading(struct slice text, struct slice heading) {
  const char *low = text.text, *high = slice_end(text), *end = high;
  while (low < high) {
    const char *middle = low + (high - low) / 2, *line = middle;
    while (line < high && (*line == ' ' || (line > text.text && line[-1] != '\n')))
      line = next_line(line, end);
    int order = line < high ? compare_heading(heading, line) : -1;
    if (order == 0) return slice_between(line, end);
    if (order < 0)
      high = middle;
    else
      low = line + 1;
  }
  return slice_between(end, end);
}

/* Unlike slice_take(), this leaves the line's indent. */
static struct slice take_line(struct slice *rest) {
  const char *next = next_line(rest->text, slice_end(*rest));
  struct slice line = slice_between(rest->text, next - 1);
  *rest = slice_between(next, slice_end(*rest));
  return line;
}

/* The last list that has the line, or if one is wanted, that one or NULL. */
static const struct vendor_list *list_with(struct slice line, const struct vendor_list *wanted) {
  for (const char *key = slice_end(line) - 1; (unsigned char)*key >= FIRST_KEY; key--) {
    const struct vendor_list *list = &lists[(unsigned char)*key - FIRST_KEY];
    if (!wanted || list == wanted) return list;
  }
  return NULL;
}

static struct slice take_suffix(struct slice *line) {
  *line = slice_between(line->text + 1, slice_end(*line));
  struct slice suffix = slice_take(line, ' ');
  return slice_is(suffix, "-") ? slice_of("") : suffix;
}

static struct vendor_event event_of(const struct vendor_list *list, struct slice heading,
                                    struct slice line) {
  struct vendor_event event = {.list = list, .heading = heading, .suffix = take_suffix(&line)};
  event.code = slice_take(&line, ' ');
  while ((unsigned char)*line.text < FIRST_KEY) {
    struct slice fact = slice_take(&line, ' ');
    if (*fact.text == '[') {
      event.counters = slice_between(fact.text + 1, slice_end(fact) - 1);
    } else if (slice_skip(&fact, "pmu=")) {
      event.pmu = fact;
    } else if (slice_skip(&fact, "identifier=")) {
      event.identifiers = fact;
    } else if (slice_skip(&fact, "scale=")) {
      event.scale = fact;
    } else {
      event.miscounts = slice_is(slice_take(&fact, '='), "miscounts");
      event.errata = fact;
    }
  }
  return event;
}

/* Seeks the name in one list, or with none in the newest that has it. */
static bool find_cut(struct slice text, const struct vendor_list *wanted, struct slice name,
                     const char *cut, struct vendor_event *event) {
  struct slice rest = from_heading(text, slice_between(name.text, cut));
  if (!rest.length) return false;
  struct slice heading = take_line(&rest), suffix = slice_between(cut, slice_end(name));
  const struct vendor_list *best = NULL;
  while (rest.length && *rest.text == ' ' && !(wanted && best)) {
    struct slice line = take_line(&rest), words = line;
    const struct vendor_list *list = list_with(line, wanted);
    if (!list || (best && list < best) || !slice_spells(take_suffix(&words), suffix, ".:_"))
      continue;
    best = list;
    *event = event_of(list, heading, line);
  }
  return best;
}

/* RS_EMPTY.COUNT and RS.EMPTY_COUNT may both exist, so underscores are tried only after a dot. */
static bool find_in(struct slice text, const struct vendor_list *wanted, struct slice name,
                    struct vendor_event *event) {
  const char *end = slice_end(name), *cut = name.text;
  while (cut < end && *cut != '.' && *cut != ':') cut++;
  if (find_cut(text, wanted, name, cut, event)) return true;
  while (cut > name.text)
    if (*--cut == '_' && find_cut(text, wanted, name, cut, event)) return true;
  return false;
}

bool vendor_table_find(struct names *names, const struct vendor_list *list, struct slice name,
                       struct vendor_event *event) {
  if (!list || !name.length || name.length >= VENDOR_NAME_SIZE) return false;
  bool packed = list->packed_file != FILE_none && is_packed(name);
  return find_in(text_of(names, packed ? list->packed_file : list->plain_file), list, name, event);
}

const struct vendor_list *vendor_table_owner(struct names *names, struct slice name) {
  const struct vendor_list *owner = NULL;
  struct vendor_event event;
  for (size_t i = KEY_COUNT; i-- > 0 && name.length && name.length < VENDOR_NAME_SIZE;) {
    enum file file = is_packed(name) ? lists[i].packed_file : lists[i].plain_file;
    bool is_new = i + 1 == KEY_COUNT || is_packed(name) || file != lists[i + 1].plain_file;
    if (owner && owner >= &lists[i]) break;
    if (is_new && find_in(text_of(names, file), NULL, name, &event) &&
        (!owner || event.list > owner))
      owner = event.list;
  }
  return owner;
}

static void visit_text(struct slice rest, const struct vendor_list *list,
                       const struct vendor_visitor *visitor) {
  struct slice heading = {0};
  bool is_wanted = false;
  while (rest.length) {
    struct slice line = take_line(&rest);
    if (*line.text != ' ') {
      heading = line;
      is_wanted = visitor->wants(visitor->context, heading);
    } else if (is_wanted && list_with(line, list)) {
      struct vendor_event event = event_of(list, heading, line);
      visitor->visit(visitor->context, &event);
    }
  }
}

void vendor_table_visit(struct names *names, const struct vendor_list *list,
                        const struct vendor_visitor *visitor) {
  if (!list) return;
  visit_text(text_of(names, list->plain_file), list, visitor);
  bool wants_packed = false;
  for (size_t i = 0; i < COUNT_OF(packed_prefixes); i++)
    wants_packed |= visitor->wants(visitor->context, slice_of(packed_prefixes[i]));
  if (wants_packed) visit_text(text_of(names, list->packed_file), list, visitor);
}

static char *append(char *end, const char *text, struct slice slice) {
  end = stpcpy(end, text);
  if (slice.length) end = mempcpy(end, slice.text, slice.length);
  *end = '\0';
  return end;
}

void vendor_event_name(const struct vendor_event *event, char name[VENDOR_NAME_SIZE]) {
  append(append(name, "", event->heading), "", event->suffix);
}

uint16_t vendor_event_x86_code(const struct vendor_event *event) {
  struct slice rest = event->code, numbers = slice_take(&rest, ',');
  uint64_t number, umask;
  slice_to_integer(slice_take(&numbers, ':'), 16, &number);
  slice_to_integer(numbers, 16, &umask);
  return (uint16_t)(umask << 8 | (number & UINT8_MAX));
}

struct slice vendor_event_terms(const struct vendor_event *event, char terms[VENDOR_NAME_SIZE]) {
  struct slice others = event->code, numbers = slice_take(&others, ',');
  if (slice_find(numbers, '=')) return event->code;
  char *end = append(terms, "event=0x", slice_take(&numbers, ':'));
  if (numbers.length) end = append(end, ",umask=0x", numbers);
  if (others.length) end = append(end, ",", others);
  return slice_between(terms, end);
}
