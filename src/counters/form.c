#include "counters/form.h"

#include "counters/inputs.h"
#include "support/error.h"

/* Whole numbers may grow to the first. Up to the second, a quotient of doubles rounds as the
 * event's own program rounds it. */
#define WHOLE_LIMIT 0x1p62
#define RATIO_LIMIT 0x1p51
#define FACTOR_LIMIT 0x1p31

struct term_list {
  struct term *terms;
  unsigned count;
  uint64_t limit;
};

/* An item on a program's stack: the terms from `first` up to the next item's, or a number. */
struct operand {
  unsigned first;
  bool is_number;
  double number;
};

static bool is_factor(double number) {
  return number >= 1 && number < FACTOR_LIMIT && number == (double)(int64_t)number;
}

static bool multiply_terms(struct term_list *list, unsigned first, double by) {
  for (struct term *term = list->terms + first; term < list->terms + list->count; term++) {
    if (__builtin_fabs((double)term->factor * by) >= FACTOR_LIMIT) return false;
    term->factor *= (int64_t)by;
  }
  return true;
}

/* Keeps every partial sum of the terms from `first` on below `most`. */
static void lower_limit(struct term_list *list, unsigned first, double most) {
  double weight = 0;
  for (unsigned t = first; t < list->count; t++)
    weight += __builtin_fabs((double)list->terms[t].factor);
  while ((double)list->limit * weight > most) list->limit /= 2;
}

static bool is_zero(const struct term_list *list, struct operand top) {
  return top.is_number ? top.number == 0 : top.first == list->count;
}

static bool combine(struct term_list *list, struct operand *left, enum operation operation,
                    struct operand right) {
  if (operation == OP_MULTIPLY) {
    struct operand number = left->is_number ? *left : right;
    if (left->is_number == right.is_number || !is_factor(number.number)) return false;
    left->is_number = false;
    return multiply_terms(list, left->first, number.number);
  }
  if ((left->is_number && left->number != 0) || (right.is_number && right.number != 0))
    return false;
  left->is_number &= right.is_number;
  return operation == OP_ADD || multiply_terms(list, right.first, -1);
}

/* Whether only steps that leave the value as it is follow. */
static bool is_at_end(const struct program *program, const struct step *step) {
  while (++step < program->steps + program->length)
    if (step->operation != OP_FLOOR && step->operation != OP_PART) return false;
  return true;
}

/* Adds the terms of a sum of whole multiples, or of a ratio of two. False for any other formula. */
static bool add_terms(const struct counter_set *set, const struct value *value,
                      struct term_list *list) {
  const struct program *program = &value->event->program;
  struct operand stack[program->length / 2 + 2], *top = stack;
  unsigned first = list->count;
  uint32_t end = 0;
  *top = (struct operand){first, false, 0};
  for (const struct step *step = program->steps; step < program->steps + program->length; step++) {
    if (step_pushes_count(step)) {
      unsigned counter = counter_of_step(value, step);
      if (!is_factor(step->number)) return false;
      *++top = (struct operand){list->count, false, 0};
      if (counter_is_first(set, counter))
        list->terms[list->count++] =
            (struct term){(int64_t)step->number, set->counters[counter].input, TERM_CONTINUES};
    } else if (step->operation == OP_NUMBER) {
      *++top = (struct operand){list->count, true, step->number};
    } else if (step->operation == OP_FLOOR) {
      if (!is_at_end(program, step)) return false;
    } else if (step->operation == OP_DIVIDE) {
      if (step + 1 != program->steps + program->length || top != stack + 2 || top->first == first ||
          top->is_number || is_zero(list, *top))
        return false;
      list->terms[top->first - 1].flags = TERM_IS_SPECIAL | TERM_ENDS_DIVIDEND;
      end = TERM_IS_SPECIAL | TERM_ENDS_DIVISOR;
    } else if (step->operation != OP_PART) {
      if (top <= stack + 1 || !combine(list, top - 1, step->operation, *top)) return false;
      top--;
    }
  }
  if (list->count == first) return false;
  list->terms[list->count - 1].flags = end;
  lower_limit(list, first, program->fractional ? RATIO_LIMIT : WHOLE_LIMIT);
  return true;
}

/* Whether the value is never exact, or depends on the time spent on each type of core, or on a type
 * with no counter. */
static bool needs_more_than_counts(const struct value *value) {
  const struct event *event = value->event;
  if (event->doubt) return true;
  for (size_t i = 0; i < event->encoding_count; i++)
    if (value->counters[i] == NO_COUNTER) return true;
  bool counts = false; /* in the part for one type */
  bool has_number = false;
  for (size_t i = 0; i < event->program.length; i++) {
    const struct step *step = &event->program.steps[i];
    counts |= step_pushes_count(step);
    has_number |= step->operation == OP_NUMBER && step->number != 0;
    if (step->operation == OP_WEIGHT || (step->operation == OP_PART && has_number && !counts))
      return true;
    if (step->operation == OP_PART) counts = has_number = false;
  }
  return false;
}

static enum form_kind kind_of_terms(const struct form *form) {
  unsigned inputs = 0;
  bool has_missing = false, has_sums = false;
  for (const struct term *term = form->terms; term < form->terms + form->term_count; term++) {
    has_missing |= (term->flags & TERM_IS_MISSING) != 0;
    has_sums |= (term->flags & TERM_CONTINUES) != 0;
    if (term->flags & TERM_IS_MISSING) continue;
    if (term->factor != 1 || term->input != inputs++ || term->flags & TERM_ENDS_DIVIDEND)
      return FORM_TERMS;
  }
  if (inputs != form->input_count || (has_missing && has_sums)) return FORM_TERMS;
  return has_missing ? FORM_SOME_MISSING : has_sums ? FORM_SUMS : FORM_IDENTITY;
}

static void compile_values(struct counter_set *set, struct term *terms) {
  struct form *form = &set->form;
  struct term_list list = {terms, 0, (uint64_t)WHOLE_LIMIT};
  bool has_terms = true;
  unsigned missing_count = 0;
  for (unsigned v = 0; v < set->value_count; v++) {
    const struct event *event = set->values[v].event;
    if (event->error) {
      terms[list.count++] = (struct term){.flags = TERM_IS_SPECIAL | TERM_IS_MISSING};
      if (missing_count++ == 0) form->first_missing = v;
      form->result |= TARE_SOME_NOT_COUNTED;
      continue;
    }
    has_terms = has_terms && add_terms(set, &set->values[v], &list);
    if (event->program.fractional) form->result |= TARE_SOME_ROUNDED;
    form->adds_whole &= !event->program.additive || !event->program.fractional;
  }
  form->later_missing = missing_count ? missing_count - 1 : 0;
  if (!has_terms) { /* a limit that no count is below turns every reading over to the programs */
    list = (struct term_list){terms, 1, 0};
    *terms = (struct term){0};
  }
  terms[list.count - 1].flags |= TERM_IS_LAST;
  form->terms = terms;
  form->term_count = list.count;
  form->limit = list.limit;
  form->kind = has_terms ? kind_of_terms(form) : FORM_PROGRAMS;
}

static bool has_input_of_some_types(const struct counter_set *set) {
  for (unsigned i = 0; i < set->form.used_inputs; i++) {
    const struct input *input = &set->form.inputs[i];
    if (input->count < group_of(set, input->counters[0])->pmu->core_types) return true;
  }
  return false;
}

/* On a hybrid CPU, a value is scaled by the times of all its groups together. */
static bool inputs_scale_alone(const struct counter_set *set) {
  for (unsigned v = 0; v < set->value_count; v++)
    if (set->values[v].is_loose && set->events.names->core_count > 1) return false;
  return !has_input_of_some_types(set);
}

int form_compile(struct counter_set *set) {
  struct form *form = &set->form;
  *form = (struct form){.kind = FORM_NONE, .adds_whole = true};
  /* The fast calls would not notice that overflow paused a group, or that an exec has not come. */
  if (!set->value_count || !set->counter_count || set->overflow ||
      set->options.flags & TARE_START_ON_EXEC)
    return 0;
  size_t steps = 0;
  for (const struct value *value = set->values; value < set->values + set->value_count; value++) {
    if (!value->event->error && needs_more_than_counts(value)) return 0;
    steps += value->event->program.length + 1;
  }
  struct arena *arena = &set->events.names->arena;
  struct term *terms = arena_take(arena, steps * sizeof *terms);
  form->inputs = arena_take(arena, set->counter_count * sizeof *form->inputs);
  form->scaled_slots = arena_take(arena, set->counter_count * sizeof *form->scaled_slots);
  form->input_times = arena_take(arena, set->counter_count * sizeof *form->input_times);
  if (!terms || !form->inputs || !form->scaled_slots || !form->input_times) return fail_no_memory();
  inputs_find(set);
  form->scales = inputs_scale_alone(set);
  form->may_stand_still = form->used_inputs < form->input_count || has_input_of_some_types(set);
  compile_values(set, terms);
  return 0;
}

struct outcome form_outcome(const struct counter_set *set, unsigned v, const int64_t *counts) {
  /* A type that the thread was not on has counted nothing, so its part need not be left out. */
  static const double weights[MAX_CORE_TYPES] = {1, 1, 1, 1};
  const struct value *value = &set->values[v];
  int64_t operands[value->event->encoding_count + 1];
  for (size_t i = 0; i < value->event->encoding_count; i++) {
    int64_t count = counts[set->counters[value->counters[i]].input];
    operands[i] = counter_is_first(set, value->counters[i]) && count > 0 ? count : 0;
  }
  return program_run(&value->event->program, operands, weights);
}

static int run_program(const struct counter_set *set, unsigned v, const int64_t *counts,
                       const bool *estimated, int64_t *result) {
  const struct event *event = set->values[v].event;
  *result = TARE_MISSING;
  if (event->error) return TARE_SOME_NOT_COUNTED;
  bool is_estimate = false;
  for (size_t i = 0; i < event->encoding_count; i++) {
    unsigned input = set->counters[set->values[v].counters[i]].input;
    if (counts[input] == TARE_MISSING) return TARE_SOME_NOT_COUNTED;
    is_estimate |= estimated && estimated[input];
  }
  struct outcome outcome = form_outcome(set, v, counts);
  if (outcome.fault) return TARE_SOME_NOT_COUNTED;
  *result = outcome.whole;
  return (event->program.fractional ? TARE_SOME_ROUNDED : 0) |
         (is_estimate || outcome.floored ? TARE_SOME_ESTIMATED : 0);
}

int form_run(const struct counter_set *set, const int64_t *counts, const bool *estimated,
             int64_t *values) {
  int result = 0;
  for (unsigned v = 0; v < set->value_count; v++)
    result |= run_program(set, v, counts, estimated, &values[v]);
  return result;
}
