#include "support/span.h"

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

bool span_spells(struct span a, struct span b, const char *separators) {
  if (a.length != b.length) return false;
  for (size_t i = 0; i < a.length; i++) {
    char x = text_lower(a.text[i]), y = text_lower(b.text[i]);
    if (x != y && !(*separators && x && y && strchr(separators, x) && strchr(separators, y)))
      return false;
  }
  return true;
}

bool span_equals(struct span a, struct span b) {
  return span_spells(a, b, "");
}

bool span_skip(struct span *span, const char *prefix) {
  size_t i = 0;
  for (; prefix[i]; i++)
    if (i == span->length || text_lower(span->text[i]) != text_lower(prefix[i])) return false;
  if (i) *span = span_between(span->text + i, span_end(*span));
  return true;
}

bool span_begins(struct span span, const char *prefix) {
  return span_skip(&span, prefix);
}

bool span_is(struct span span, const char *word) {
  return span_skip(&span, word) && !span.length;
}

bool span_lists(struct span list, struct span word) {
  while (list.length)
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

bool span_take_real(struct span *span, double *value) {
  char copy[64] = "", *end;
  if (!span->length || (!text_is_digit(*span->text) && *span->text != '.')) return false;
  memcpy(copy, span->text, span->length < sizeof copy ? span->length : sizeof copy - 1);
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  if (!plain) return false;
  *value = strtod_l(copy, &end, plain);
  freelocale(plain);
  if (end == copy || !isfinite(*value)) return false;
  *span = span_between(span->text + (end - copy), span_end(*span));
  return true;
}
