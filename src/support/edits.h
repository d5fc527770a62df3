/* How many edits turn a typed name into a known one. It is inline, so that the command can use it
 * too. */
#ifndef TARE_SUPPORT_EDITS_H
#define TARE_SUPPORT_EDITS_H

#include <stddef.h>

#include "text.h" /* by this name, as the command has a support/text.h of its own */

enum { EDITS_LONGEST = 96 }; /* of what is typed */

/* Past the limit, each is any larger number. */
struct edits {
  unsigned to_whole, to_a_beginning; /* of what was typed */
};

/* Case does not count as an edit, nor which separator stands between two words. */
static inline char edits_fold(char c) {
  if (c == '-' || c == '.' || c == ':') return '_';
  return text_lower(c);
}

static inline unsigned edits_least(unsigned a, unsigned b) {
  return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours. `typed` is already folded. Only the band
 * of the table that can stay within the limit is filled, and most names are given up after a few
 * letters. */
static inline struct edits edits_count(const char *typed, unsigned typed_length, const char *name,
                                       size_t name_length, unsigned limit) {
  unsigned too_many = limit + 1, best = 0, last = limit;
  struct edits edits = {too_many, too_many};
  if (name_length > typed_length + limit) return edits;
  unsigned rows[3][EDITS_LONGEST + 2] = {{0}};
  for (unsigned j = 0; j <= too_many; j++) rows[0][j] = j;
  char letter = 0;
  for (unsigned i = 1; i <= name_length && best <= limit; i++) {
    unsigned *row = rows[i % 3], *above = rows[(i + 2) % 3], *before = rows[(i + 1) % 3];
    unsigned first = i > limit ? i - limit : 1;
    char previous = letter;
    letter = edits_fold(name[i - 1]);
    last = edits_least(i + limit, typed_length);
    best = row[first - 1] = edits_least(i, too_many);
    row[last + 1] = too_many;
    for (unsigned j = first; j <= last; j++) {
      row[j] = edits_least(above[j - 1] + (letter != typed[j - 1]),
                           edits_least(above[j], row[j - 1]) + 1);
      if (i > 1 && j > 1 && letter == typed[j - 2] && previous == typed[j - 1])
        row[j] = edits_least(row[j], before[j - 2] + 1);
      best = edits_least(best, row[j]);
    }
  }
  if (best <= limit && last >= typed_length) edits.to_whole = rows[name_length % 3][typed_length];
  edits.to_a_beginning = best;
  return edits;
}

#endif
