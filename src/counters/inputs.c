#include "counters/inputs.h"

#include <string.h>

#define NO_INPUT UINT_MAX

/* The type of core whose plain count the step pushes, or -1. */
static int core_type_of(const struct counter_set *set, const struct value *value,
                        const struct step *step) {
  if (step->operation != OP_COUNT || step->number != 1) return -1;
  const struct group *group = group_of(set, counter_of_step(value, step));
  return group_follows_thread(set, group) ? (int)group->pmu->core_type : -1;
}

/* Takes the count at `*step` and, if `joins`, the other types' that are added to it at once. */
static struct input take_input(const struct counter_set *set, const struct value *value, bool joins,
                               const struct step **step) {
  const struct step *end = value->event->program.steps + value->event->program.length;
  unsigned first = counter_of_step(value, *step);
  struct input input = {{first}, .count = 1, .lead = first};
  int type = joins ? core_type_of(set, value, *step) : -1;
  while (type >= 0 && end - *step > 2 && (*step)[2].operation == OP_ADD &&
         core_type_of(set, value, *step + 1) > type) {
    type = core_type_of(set, value, *step + 1);
    input.counters[input.count++] = counter_of_step(value, *step + 1);
    *step += 2;
  }
  return input;
}

/* False if one of its counters belongs to another input already. */
static bool add_input(struct counter_set *set, struct input *input) {
  struct form *form = &set->form;
  unsigned known = set->counters[input->counters[0]].input;
  if (known != NO_INPUT)
    return input->count == form->inputs[known].count &&
           memcmp(form->inputs[known].counters, input->counters, sizeof input->counters) == 0;
  for (unsigned i = 0; i < input->count; i++) {
    if (set->counters[input->counters[i]].input != NO_INPUT) return false;
    set->counters[input->counters[i]].input = form->input_count;
    input->words[i] = set->counters[input->counters[i]].word;
  }
  form->inputs[form->input_count++] = *input;
  return true;
}

static bool add_used_inputs(struct counter_set *set, bool joins) {
  set->form.input_count = 0;
  for (unsigned c = 0; c < set->counter_count; c++) set->counters[c].input = NO_INPUT;
  for (const struct value *value = set->values; value < set->values + set->value_count; value++) {
    const struct program *program = &value->event->program;
    if (value->event->error) continue;
    for (const struct step *step = program->steps; step < program->steps + program->length;
         step++) {
      if (!step_pushes_count(step)) continue;
      struct input input = take_input(set, value, joins, &step);
      if (!add_input(set, &input)) return false;
    }
  }
  return true;
}

static bool is_used(const struct group *group) {
  for (unsigned i = 0; i < group->size; i++)
    if (group->counters[i].input != NO_INPUT) return true;
  return false;
}

void inputs_find(struct counter_set *set) {
  /* A counter that is used both alone and in a sum over types keeps every counter apart. */
  if (!add_used_inputs(set, true)) add_used_inputs(set, false);
  set->form.used_inputs = set->form.input_count;
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    unsigned leader = (unsigned)(group->counters - set->counters);
    if (!is_used(group)) add_input(set, &(struct input){{leader}, .count = 1, .lead = leader});
  }
}
