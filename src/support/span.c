#include "support/span.h"

#include <fnmatch.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "support/text.h"

struct span span_trim(struct span span) {
  while (span.length && text_is_space(*span.text)) span.text++, span.length--;
  while (span.length && text_is_space(span.text[span.length - 1])) span.length--;
  return span;
}

struct span span_take(struct span *rest, char separator) {
  if (!rest->length) return *rest;
  const char *found = span_find(*rest, separator), *end = span_end(*rest);
  struct span taken = span_between(rest->text, found ? found : end);
  *rest = span_between(found ? found + 1 : end, end);
  return span_trim(taken);
}

static bool is_one_of(char c, const char *choices) {
  while (*choices && *choices != c) choices++;
  return *choices;
}

/* From the end, where the names of presets and events differ. */
bool span_letters_match(const char *a, const char *b, size_t length, const char *separators) {
  for (size_t i = length; i-- > 0;)
    if (a[i] != b[i] && text_lower(a[i]) != text_lower(b[i]) &&
        !(is_one_of(a[i], separators) && is_one_of(b[i], separators)))
      return false;
  return true;
}

bool span_skip(struct span *span, const char *prefix) {
  size_t i = 0;
  for (; prefix[i]; i++)
    if (i == span->length ||
        (span->text[i] != prefix[i] && text_lower(span->text[i]) != text_lower(prefix[i])))
      return false;
  if (i) *span = span_between(span->text + i, span_end(*span));
  return true;
}

bool span_begins(struct span span, const char *prefix) {
  return span_skip(&span, prefix);
}

bool span_is_glob(struct span span) {
  return span_find(span, '*') || span_find(span, '?') || span_find(span, '[');
}

bool span_matches(struct span text, struct span pattern) {
  if (!span_is_glob(pattern)) return span_equals(text, pattern);
  char name[256] = "", glob[256] = "";
  if (text.length >= sizeof name || pattern.length >= sizeof glob) return false;
  for (size_t i = 0; i < text.length; i++) name[i] = text_lower(text.text[i]);
  for (size_t i = 0; i < pattern.length; i++) glob[i] = text_lower(pattern.text[i]);
  return fnmatch(glob, name, 0) == 0;
}

bool span_lists(struct span list, struct span word) {
  while (list.length && list.length >= word.length)
    if (span_equals(span_take(&list, ','), word)) return true;
  return false;
}

bool span_to_integer(struct span span, unsigned base, uint64_t *value) {
  if (span_skip(&span, "0x")) base = 16;
  *value = 0;
  for (size_t i = 0; i < span.length; i++) {
    char c = text_lower(span.text[i]);
    unsigned digit = base;
    if (text_is_digit(c)) digit = (unsigned)(c - '0');
    if (c >= 'a' && c <= 'f') digit = (unsigned)(c - 'a' + 10);
    if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
        __builtin_add_overflow(*value, digit, value))
      return false;
  }
  return span.length > 0;
}

/* A double holds one of up to 15 digits exactly, so it needs neither a locale nor strtod(). */
static bool take_short_integer(struct span *span, double *value) {
  const char *next = span->text, *end = span_end(*span);
  double number = 0;
  for (; next < end && text_is_digit(*next); next++) number = number * 10 + (*next - '0');
  if (next - span->text > 15 || (next < end && (*next == '.' || text_is_letter(*next))))
    return false;
  *value = number;
  *span = span_between(next, end);
  return true;
}

bool span_take_real(struct span *span, double *value) {
  char copy[64] = "", *end;
  if (!span->length || (!text_is_digit(*span->text) && *span->text != '.')) return false;
  if (take_short_integer(span, value)) return true;
  memcpy(copy, span->text, span->length < sizeof copy ? span->length : sizeof copy - 1);
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  if (!plain) return false;
  *value = strtod_l(copy, &end, plain);
  freelocale(plain);
  if (end == copy || !isfinite(*value)) return false;
  *span = span_between(span->text + (end - copy), span_end(*span));
  return true;
}
