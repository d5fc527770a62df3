/* A set's formulas, compiled so that the fast calls can apply them to the slots' counts.
 *
 * The slots read the form's inputs. An input is a counter or, on a hybrid CPU, the sum of one
 * counter for each type of core, of which at most one is counting at a time. Values that are sums,
 * differences and ratios of whole numbers become a list of terms. For other formulas, and for
 * counts that would overflow, divide by zero or go below zero, each event's own program runs. */
#ifndef TARE_COUNTERS_FORM_H
#define TARE_COUNTERS_FORM_H

#include <stdbool.h>
#include <stdint.h>
#include <tare/tare.h>

#include "events/pmu.h"
#include "events/program.h"
#include "support/hints.h"

struct counter_set;

struct input {
  unsigned counters[MAX_CORE_TYPES], count;
  unsigned words[MAX_CORE_TYPES]; /* of their counts in a snapshot */
  unsigned lead; /* the counter that the slot reads while the baseline is lent; see gate.c */
};

static inline uint64_t input_growth(const struct input *input, const uint64_t *from,
                                    const uint64_t *to) {
  uint64_t growth = to[input->words[0]] - from[input->words[0]];
  for (unsigned i = 1; i < input->count; i++) growth += to[input->words[i]] - from[input->words[i]];
  return growth;
}

/* What follows the adding of a term to the running sum. With neither of the first two, the sum is a
 * value. They are bits, which are the cheapest to test. */
enum {
  TERM_CONTINUES = 1,
  TERM_IS_SPECIAL = 2, /* with one of the next three */
  TERM_ENDS_DIVIDEND = 4,
  TERM_ENDS_DIVISOR = 8,
  TERM_IS_GAP = 16, /* it stands for a value that is never counted */
  TERM_IS_LAST = 32
};

struct term {
  int64_t factor;
  uint32_t input, flags;
};

enum form_kind {
  FORM_NONE,     /* the values need more than counts, and take the general path */
  FORM_IDENTITY, /* the values are the inputs */
  FORM_GAPS,     /* the same, with values that are never counted among them */
  FORM_SUMS,     /* each value is the sum of the next few inputs */
  FORM_TERMS,
  FORM_PROGRAMS
};

struct form {
  enum form_kind kind;
  int result; /* the bits of enum tare_result that values from the terms have */
  const struct term *terms;
  unsigned term_count;
  uint64_t limit;                 /* the terms hold for counts and sums below this power of two */
  unsigned first_gap, later_gaps; /* a value that is never counted, and how many more there are */
  struct input *inputs;
  /* Inputs past the used ones stand for groups that no value needs, whose locks still matter. */
  unsigned input_count, used_inputs;
  bool scales;          /* scaling each input by its own times gives what the general path gives */
  bool may_stand_still; /* some input does not count on every type of core, or is not used */
  bool adds_whole;      /* no value that adds up has a fraction to carry over */
  struct tare_slot *scaled_slots; /* room for a loan that needs scaling, an item for each input */
  struct history *histories;
};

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
      if (term.flags & TERM_IS_GAP)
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

/* The same between two sets of counts, for a form with no ratios and no gaps. A difference may come
 * out below zero. */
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
