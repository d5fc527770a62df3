#include "events/name/libpfm_spelling.h"

#include <stdio.h>

/* libpfm4 puts unit masks in an array of 64 on its stack, and does not check for its end. One mask
 * may stand for several, but in its tables no 16 different ones come to more than 59. */
enum { MAX_ATTRIBUTES = 16, MAX_UNDERSCORES = 12, NAME_SIZE = 1200 };

struct libpfm_spelling {
  struct slice event, attributes[MAX_ATTRIBUTES];
  size_t count;
  int index;
};

static struct slice take_part(struct slice *rest) {
  const char *colon = slice_find(*rest, ':'), *dot = slice_find(*rest, '.');
  return slice_take(rest, dot && (!colon || dot < colon) ? '.' : ':');
}

/* libpfm4 would take these for the end of one event in a list. */
static bool is_one_word(struct slice part) {
  for (const char *c = ", \t\n"; *c; c++)
    if (slice_find(part, *c)) return false;
  return true;
}

static bool print_name(const struct libpfm_pmu *pmu, const struct libpfm_spelling *spelling,
                       char name[NAME_SIZE]) {
  int used = snprintf(name, NAME_SIZE, "%s::%.*s", pmu->name, (int)spelling->event.length,
                      spelling->event.text);
  for (size_t i = 0; i < spelling->count && used < NAME_SIZE; i++)
    used += snprintf(name + used, NAME_SIZE - (size_t)used, ":%.*s",
                     (int)spelling->attributes[i].length, spelling->attributes[i].text);
  return used < NAME_SIZE;
}

int libpfm_find_mask(const struct libpfm *pfm, int index, struct slice mask) {
  struct libpfm_event event = {.size = sizeof event};
  int code = pfm->call.get_event_info(index, LIBPFM_FOR_NO_OS, &event);
  for (int i = 0; !code && i < event.attribute_count; i++) {
    struct libpfm_attribute attribute = {.size = sizeof attribute};
    code = pfm->call.get_event_attr_info(index, i, LIBPFM_FOR_NO_OS, &attribute);
    if (!code && attribute.type == LIBPFM_UNIT_MASK && slice_is(mask, attribute.name)) return 0;
  }
  return code ? code : LIBPFM_NOT_FOUND;
}

static int find_event(const struct libpfm *pfm, const struct libpfm_pmu *pmu, struct slice event,
                      struct libpfm_spelling *spelling) {
  char name[NAME_SIZE];
  spelling->event = event;
  if (!print_name(pmu, spelling, name)) return LIBPFM_NOT_FOUND;
  spelling->index = pfm->call.find_event(name);
  return spelling->index < 0 ? spelling->index : 0;
}

/* Tries each underscore in turn as the start of a unit mask. */
static int find_event_in(const struct libpfm *pfm, const struct libpfm_pmu *pmu, struct slice word,
                         struct libpfm_spelling *spelling) {
  if (!word.length || !is_one_word(word)) return LIBPFM_NOT_FOUND;
  int code = find_event(pfm, pmu, word, spelling);
  struct slice mask = word;
  for (int i = 0; code == LIBPFM_NOT_FOUND && i < MAX_UNDERSCORES && slice_find(mask, '_'); i++) {
    slice_take(&mask, '_');
    code = find_event(pfm, pmu, slice_between(word.text, mask.text - 1), spelling);
    if (!code) code = libpfm_find_mask(pfm, spelling->index, mask);
    if (!code) spelling->attributes[spelling->count++] = mask;
  }
  return code;
}

/* libpfm4 accepts the modes too, but only tare's count. Some unit masks, as UP, look like them. */
static int add_part(const struct libpfm *pfm, struct slice part, struct libpfm_spelling *spelling,
                    struct modifiers *modifiers) {
  struct modifiers with_part = *modifiers;
  bool is_edge_or_invert = slice_is(part, "e") || slice_is(part, "i"); /* not perf's e and I */
  if (!is_edge_or_invert && modifiers_parse(part, &with_part)) {
    int code = libpfm_find_mask(pfm, spelling->index, part);
    if (code == LIBPFM_NOT_FOUND) return *modifiers = with_part, 0;
    if (code) return code;
  }
  if (!is_one_word(part)) return LIBPFM_NOT_FOUND;
  for (size_t i = 0; i < spelling->count; i++)
    if (slice_equals(spelling->attributes[i], part)) return 0;
  if (spelling->count == MAX_ATTRIBUTES) return LIBPFM_TOO_MANY;
  spelling->attributes[spelling->count++] = part;
  return 0;
}

/* Asking is slow for an event with many masks, and no list takes a lone modifier for a mask. */
static const struct slice *sole_mask(const struct libpfm *pfm,
                                     const struct libpfm_spelling *spelling) {
  if (spelling->count == 1) return spelling->attributes;
  const struct slice *mask = NULL;
  for (size_t i = 0; i < spelling->count; i++) {
    if (libpfm_find_mask(pfm, spelling->index, spelling->attributes[i]) != 0) continue;
    if (mask) return NULL;
    mask = &spelling->attributes[i];
  }
  return mask;
}

int libpfm_encode(const struct libpfm *pfm, const struct libpfm_pmu *pmu, struct slice text,
                  struct modifiers *modifiers, struct perf_event_attr *attr,
                  char dotted[VENDOR_NAME_SIZE]) {
  struct libpfm_spelling spelling = {.count = 0};
  int code = find_event_in(pfm, pmu, take_part(&text), &spelling);
  while (!code && text.length) code = add_part(pfm, take_part(&text), &spelling, modifiers);
  if (code) return code;
  char name[NAME_SIZE];
  if (!print_name(pmu, &spelling, name)) return LIBPFM_TOO_MANY;
  /* Without a size it writes only the attr's first version, which ends before config2. */
  struct perf_event_attr full = {.size = sizeof full};
  struct libpfm_encoding encoding = {.attr = &full, .size = sizeof encoding};
  code = pfm->call.get_os_event_encoding(name, LIBPFM_USER_MODE, LIBPFM_FOR_PERF, &encoding);
  *attr = (struct perf_event_attr){
      .type = full.type, .config = full.config, .config1 = full.config1, .config2 = full.config2};
  *dotted = '\0';
  const struct slice *mask = code ? NULL : sole_mask(pfm, &spelling);
  if (mask) snprintf(dotted, VENDOR_NAME_SIZE, "%.*s.%.*s", QUOTED(spelling.event), QUOTED(*mask));
  return code;
}
