/* A piece of a longer text. Nothing here depends on the locale. */
#ifndef TARE_SUPPORT_SLICE_H
#define TARE_SUPPORT_SLICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

struct slice {
  const char *text;
  size_t length;
};

/* Initialises a slice with a string literal or an array. */
#define SLICE(text) \
  { text, sizeof(text) - 1 }

/* The arguments for "%.*s", cut short so that a message keeps room for its cause. */
#define QUOTED(slice) (int)((slice).length < 120 ? (slice).length : 120), (slice).text

static inline struct slice slice_between(const char *begin, const char *end) {
  struct slice slice = {begin, (size_t)(end - begin)};
  return slice;
}

static inline struct slice slice_of(const char *text) {
  return slice_between(text, text + strlen(text));
}

static inline const char *slice_end(struct slice slice) {
  return slice.text + slice.length;
}

static inline const char *slice_find(struct slice slice, char c) {
  return (const char *)memchr(slice.length ? slice.text : "", c, slice.length);
}

struct slice slice_trim(struct slice slice);

/* Takes what precedes the first `separator`, or everything, and trims it. */
struct slice slice_take(struct slice *rest, char separator);

/* slice_spells() for two texts of this length. */
bool slice_letters_match(const char *a, const char *b, size_t length, const char *separators);

/* Equal, give or take case and which of the `separators` stands at a place. Inline, as the lengths
 * settle most searches. */
static inline bool slice_spells(struct slice a, struct slice b, const char *separators) {
  return a.length == b.length && slice_letters_match(a.text, b.text, a.length, separators);
}

/* These ignore case. */
static inline bool slice_equals(struct slice a, struct slice b) {
  return slice_spells(a, b, "");
}

static inline bool slice_is(struct slice slice, const char *word) {
  return slice_equals(slice, slice_of(word));
}

bool slice_skip(struct slice *slice, const char *prefix);
bool slice_begins(struct slice slice, const char *prefix);

/* Whether the text has any of *, ? and [. */
bool slice_is_glob(struct slice slice);

/* Whether the text equals the pattern, or matches it as a glob. Case is ignored. */
bool slice_matches(struct slice text, struct slice pattern);

/* Whether a list with commas between holds the word. */
bool slice_lists(struct slice list, struct slice word);

/* All of the slice must be the number. "0x" means base 16, whatever `base` is. */
bool slice_to_integer(struct slice slice, unsigned base, uint64_t *value);

/* Takes a decimal number such as 64, 0.5 or 1e-9 from the front. */
bool slice_take_real(struct slice *slice, double *value);

#endif
