/* Finds the inputs of a set's form. */
#ifndef TARE_COUNTERS_INPUTS_H
#define TARE_COUNTERS_INPUTS_H

#include "counters/set.h"

/* Fills in form.inputs, which has room for every counter, and each counter's `input`. They are
 * numbered in the order of their first use. */
void inputs_find(struct counter_set *set);

/* The counter whose count a step pushes. */
static inline unsigned counter_of_step(const struct value *value, const struct step *step) {
  return value->counters[step->index];
}

static inline bool step_pushes_count(const struct step *step) {
  return step->operation == OP_COUNT || step->operation == OP_ELAPSED;
}

/* In a program, an input's first counter stands for all of it, and the others for zero. */
static inline bool counter_is_first(const struct counter_set *set, unsigned counter) {
  return set->form.inputs[set->counters[counter].input].counters[0] == counter;
}

#endif
