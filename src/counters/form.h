/* A set's form: its formulas, compiled so that the fast calls can apply them to the slots' counts.
 *
 * Each slot reads one input of the form. An input is usually one counter. On a hybrid CPU it is the
 * sum of one counter for each type of core, of which at most one counts at a time.
 *
 * Sums, differences and ratios of whole numbers are compiled to a list of terms. Any other formula
 * runs its event's own program, which is slower. So does a formula whose counts would overflow,
 * divide by zero or go below zero. */
#ifndef TARE_COUNTERS_FORM_H
#define TARE_COUNTERS_FORM_H

#include "counters/set.h"
#include "events/program.h"
#include "support/hints.h"

static inline uint64_t input_growth(const struct input *input, const uint64_t *from,
                                    const uint64_t *to) {
  uint64_t growth = to[input->words[0]] - from[input->words[0]];
  for (unsigned i = 1; i < input->count; i++) growth += to[input->words[i]] - from[input->words[i]];
  return growth;
}

/* Compiles the form of a set whose groups are open, or compiles it again. Returns 0 or fail(). */
int form_compile(struct counter_set *set);

/* Gives the values for `counts`, whose result is `form->result`. False, with the values void, if
 * form_run() must decide. */
ALWAYS_INLINE bool form_apply_terms(const struct form *form, const int64_t *counts,
                                    int64_t *values) {
  uint64_t bits = 0, sum = 0, dividend = 0; /* a negative number sets the highest of the bits */
  for (const struct term *next = form->terms;;) {
    struct term term = *next++;
    uint64_t count = (uint64_t)counts[term.input];
    bits |= count;
    sum += count * (uint64_t)term.factor;
    if (term.flags & TERM_CONTINUES) continue;
    bits |= sum;
    if (!LIKELY(!(term.flags & TERM_IS_SPECIAL))) {
      if (term.flags & TERM_ENDS_DIVIDEND) {
        dividend = sum;
        sum = 0;
        continue;
      }
      if (term.flags & TERM_IS_MISSING)
        sum = (uint64_t)TARE_MISSING;
      else if (LIKELY(sum && bits < form->limit))
        sum = (uint64_t)(int64_t)((double)(int64_t)dividend / (double)(int64_t)sum + 0.5);
      else
        return false;
    }
    *values++ = (int64_t)sum;
    __asm__("" : "+r"(values)); /* or GCC keeps two copies of it */
    sum = 0;
    if (term.flags & TERM_IS_LAST) return bits < form->limit;
  }
}

/* The same between two sets of counts, for a form with no ratios and no missing values. A
 * difference may come out below zero. */
ALWAYS_INLINE bool form_apply_sums(const struct form *form, const int64_t *from, const int64_t *to,
                                   int64_t *values) {
  uint64_t bits = 0;
  const struct term *term = form->terms;
  do {
    uint64_t sum = 0;
    do {
      uint64_t count = (uint64_t)to[term->input] - (uint64_t)from[term->input];
      bits |= count;
      sum += count * (uint64_t)term->factor;
    } while (term++->flags & TERM_CONTINUES);
    *values++ = (int64_t)sum;
  } while (!(term[-1].flags & TERM_IS_LAST));
  return bits < form->limit;
}

/* Runs the program of one value, which can be counted. */
struct outcome form_outcome(const struct counter_set *set, unsigned v, const int64_t *counts);

/* Runs each event's program, and returns enum tare_result. A count may be TARE_MISSING. `estimated`
 * says which were scaled up, and is NULL if none was. */
int form_run(const struct counter_set *set, const int64_t *counts, const bool *estimated,
             int64_t *values);

#endif
