#include "support/slice.h"

#include <fnmatch.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "support/text.h"

struct slice slice_trim(struct slice slice) {
  while (slice.length && text_is_space(*slice.text)) slice.text++, slice.length--;
  while (slice.length && text_is_space(slice.text[slice.length - 1])) slice.length--;
  return slice;
}

struct slice slice_take(struct slice *rest, char separator) {
  if (!rest->length) return *rest;
  const char *found = slice_find(*rest, separator), *end = slice_end(*rest);
  struct slice taken = slice_between(rest->text, found ? found : end);
  *rest = slice_between(found ? found + 1 : end, end);
  return slice_trim(taken);
}

static bool is_one_of(char c, const char *choices) {
  while (*choices && *choices != c) choices++;
  return *choices;
}

/* From the end, where the names of presets and events differ. */
bool slice_letters_match(const char *a, const char *b, size_t length, const char *separators) {
  for (size_t i = length; i-- > 0;)
    if (a[i] != b[i] && text_lower(a[i]) != text_lower(b[i]) &&
        !(is_one_of(a[i], separators) && is_one_of(b[i], separators)))
      return false;
  return true;
}

bool slice_skip(struct slice *slice, const char *prefix) {
  size_t i = 0;
  for (; prefix[i]; i++)
    if (i == slice->length ||
        (slice->text[i] != prefix[i] && text_lower(slice->text[i]) != text_lower(prefix[i])))
      return false;
  if (i) *slice = slice_between(slice->text + i, slice_end(*slice));
  return true;
}

bool slice_begins(struct slice slice, const char *prefix) {
  return slice_skip(&slice, prefix);
}

bool slice_is_glob(struct slice slice) {
  return slice_find(slice, '*') || slice_find(slice, '?') || slice_find(slice, '[');
}

bool slice_matches(struct slice text, struct slice pattern) {
  if (!slice_is_glob(pattern)) return slice_equals(text, pattern);
  char name[256] = "", glob[256] = "";
  if (text.length >= sizeof name || pattern.length >= sizeof glob) return false;
  for (size_t i = 0; i < text.length; i++) name[i] = text_lower(text.text[i]);
  for (size_t i = 0; i < pattern.length; i++) glob[i] = text_lower(pattern.text[i]);
  return fnmatch(glob, name, 0) == 0;
}

bool slice_lists(struct slice list, struct slice word) {
  while (list.length && list.length >= word.length)
    if (slice_equals(slice_take(&list, ','), word)) return true;
  return false;
}

bool slice_to_integer(struct slice slice, unsigned base, uint64_t *value) {
  if (slice_skip(&slice, "0x")) base = 16;
  *value = 0;
  for (size_t i = 0; i < slice.length; i++) {
    char c = text_lower(slice.text[i]);
    unsigned digit = base;
    if (text_is_digit(c)) digit = (unsigned)(c - '0');
    if (c >= 'a' && c <= 'f') digit = (unsigned)(c - 'a' + 10);
    if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
        __builtin_add_overflow(*value, digit, value))
      return false;
  }
  return slice.length > 0;
}

/* A double holds one of up to 15 digits exactly, so it needs neither a locale nor strtod(). */
static bool take_short_integer(struct slice *slice, double *value) {
  const char *next = slice->text, *end = slice_end(*slice);
  double number = 0;
  for (; next < end && text_is_digit(*next); next++) number = number * 10 + (*next - '0');
  if (next - slice->text > 15 || (next < end && (*next == '.' || text_is_letter(*next))))
    return false;
  *value = number;
  *slice = slice_between(next, end);
  return true;
}

bool slice_take_real(struct slice *slice, double *value) {
  char copy[64] = "", *end;
  if (!slice->length || (!text_is_digit(*slice->text) && *slice->text != '.')) return false;
  if (take_short_integer(slice, value)) return true;
  memcpy(copy, slice->text, slice->length < sizeof copy ? slice->length : sizeof copy - 1);
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  if (!plain) return false;
  *value = strtod_l(copy, &end, plain);
  freelocale(plain);
  if (end == copy || !isfinite(*value)) return false;
  *slice = slice_between(slice->text + (end - copy), slice_end(*slice));
  return true;
}
