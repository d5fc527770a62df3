/* A piece of a longer text. Nothing here depends on the locale. */
#ifndef TARE_SUPPORT_SPAN_H
#define TARE_SUPPORT_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

struct span {
  const char *text;
  size_t length;
};

/* Initialises a span with a string literal or an array. */
#define SPAN(text) \
  { text, sizeof(text) - 1 }

/* The arguments for "%.*s", cut short so that a message keeps room for its cause. */
#define QUOTED(span) (int)((span).length < 120 ? (span).length : 120), (span).text

static inline struct span span_between(const char *begin, const char *end) {
  struct span span = {begin, (size_t)(end - begin)};
  return span;
}

static inline struct span span_of(const char *text) {
  return span_between(text, text + strlen(text));
}

static inline const char *span_end(struct span span) {
  return span.text + span.length;
}

static inline const char *span_find(struct span span, char c) {
  return (const char *)memchr(span.length ? span.text : "", c, span.length);
}

struct span span_trim(struct span span);

/* Takes what precedes the first `separator`, or everything, and trims it. */
struct span span_take(struct span *rest, char separator);

/* span_spells() for two texts of this length. */
bool span_letters_match(const char *a, const char *b, size_t length, const char *separators);

/* Equal, give or take case and which of the `separators` stands at a place. Inline, as the lengths
 * settle most searches. */
static inline bool span_spells(struct span a, struct span b, const char *separators) {
  return a.length == b.length && span_letters_match(a.text, b.text, a.length, separators);
}

/* These ignore case. */
static inline bool span_equals(struct span a, struct span b) {
  return span_spells(a, b, "");
}

static inline bool span_is(struct span span, const char *word) {
  return span_equals(span, span_of(word));
}

bool span_skip(struct span *span, const char *prefix);
bool span_begins(struct span span, const char *prefix);

/* Whether the text has any of *, ? and [. */
bool span_is_glob(struct span span);

/* Whether the text equals the pattern, or matches it as a glob. Case is ignored. */
bool span_matches(struct span text, struct span pattern);

/* Whether a list with commas between holds the word. */
bool span_lists(struct span list, struct span word);

/* All of the span must be the number. "0x" means base 16, whatever `base` is. */
bool span_to_integer(struct span span, unsigned base, uint64_t *value);

/* Takes a decimal number such as 64, 0.5 or 1e-9 from the front. */
bool span_take_real(struct span *span, double *value);

#endif
