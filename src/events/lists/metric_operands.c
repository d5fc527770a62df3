#include "events/lists/metric_operands.h"

#include "events/formulas/reduction.h"
#include "events/lists/list.h"

/* A name in braces with modifiers does not say what it counts. */
static bool can_be_operand(const struct event *event) {
  return event->program.additive && !event->braces_modifiers;
}

static struct reduction reduce_in_list(struct event_list *list, const struct event *metric) {
  const char *at_hand[TARE_MAX_EVENTS];
  for (size_t i = 0; i < list->count; i++)
    at_hand[i] = can_be_operand(&list->events[i]) ? list->events[i].name : "";
  struct reducer *reducer = reducer_new(list->names, at_hand, list->count);
  if (!reducer) return (struct reduction){.fault = "out of memory"};
  struct reduction reduction = reducer_reduce(
      reducer, metric->name, slice_of(metric->braces_modifiers ? metric->braces_modifiers : ""));
  /* Its formula differs by the type of core, or an operand's name is taken by something else. */
  for (size_t i = 0; i < list->count; i++)
    if (reduction_misses(&reduction, list->events[i].name)) reduction.fault = "";
  return reduction;
}

static void move_last_to(struct event_list *list, size_t place) {
  struct event last = list->events[list->count - 1];
  memmove(&list->events[place + 1], &list->events[place], (list->count - 1 - place) * sizeof last);
  list->events[place] = last;
}

int event_list_add_operands(struct event_list *list) {
  for (size_t i = 0; i < list->count; i++) {
    const struct event *event = &list->events[i];
    if (event->error || event->program.additive || event->is_added) continue;
    struct reduction reduction = reduce_in_list(list, event);
    if (reduction.fault) continue;
    list->events[i].reduced = reduction.formula;
    size_t had = list->count;
    int error = *reduction.missing ? event_list_fill(list, reduction.missing) : 0;
    if (error) return error;
    for (size_t added = list->count - had; added; added--) {
      move_last_to(list, i + 1);
      list->events[i + 1].braces = list->events[i].braces;
      list->events[i + 1].is_added = true;
    }
  }
  return names_check(list->names);
}
