/* The public calls that work out metrics from counts. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <tare/events.h>

#include "events/formulas/reduction.h"
#include "events/lists/query.h"
#include "events/name/listing.h"
#include "events/tables/preset_lookup.h"
#include "support/error.h"

struct metric_item {
  struct tare_metric shown;
  struct program program;
  const struct definition *definition; /* NULL for a formula that was given */
};

struct tare_metrics {
  struct names *names; /* owns the rest */
  struct reducer *reducer;
  const char **counted;
  size_t counted_count;
  struct metric_item *items;
  size_t count;
};

static bool has_operand(const struct tare_metric *metric, int32_t operand) {
  for (int32_t i = 0; i < metric->operand_count; i++)
    if (metric->operands[i] == operand) return true;
  return false;
}

static void find_operands(struct arena *arena, struct metric_item *item) {
  const struct program *program = &item->program;
  int32_t *operands = arena_take(arena, (program->length + 1) * sizeof *operands);
  item->shown.operands = operands;
  for (size_t i = 0; operands && i < program->length; i++) {
    const struct step *step = &program->steps[i];
    item->shown.uses_time |= step->operation == OP_ELAPSED;
    if (step->operation == OP_COUNT && !*item->shown.missing &&
        !has_operand(&item->shown, (int32_t)step->index))
      operands[item->shown.operand_count++] = (int32_t)step->index;
  }
}

static struct metric_item item_of(struct names *names, const char *text,
                                  struct reduction reduction) {
  struct slice rest = slice_of(text), name = slice_trim(rest), unit = slice_of("");
  struct metric_item item = {.program = reduction.program};
  if (formula_in_list(text)) {
    name = slice_take(&rest, '=');
  } else {
    struct spelling spelling = spelling_of(names, name, NO_OUTER_SPELLING);
    const struct definition *described =
        presets_find_on_any_type(names, LOOKUP_DESCRIPTION, spelling.base);
    if (described) unit = described->statement.unit;
    item.definition = spelling_definition(names, spelling);
  }
  item.shown = (struct tare_metric){.size = sizeof item.shown,
                                    .name = arena_copy(&names->arena, name.text, name.length),
                                    .unit = arena_copy(&names->arena, unit.text, unit.length),
                                    .formula = reduction.formula,
                                    .missing = reduction.missing,
                                    .is_rate = program_shape(&item.program, 0) == SHAPE_RATE};
  find_operands(&names->arena, &item);
  return item;
}

static void keep(struct tare_metrics *metrics, struct metric_item item) {
  struct metric_item *items =
      arena_grow(&metrics->names->arena, metrics->items, metrics->count, sizeof item);
  if (!items) return;
  metrics->items = items;
  items[metrics->count++] = item;
}

static int add_wanted(struct tare_metrics *metrics, const char *wanted) {
  struct reduction reduction = reducer_reduce(metrics->reducer, wanted, slice_of(""));
  if (!reduction.fault) keep(metrics, item_of(metrics->names, wanted, reduction));
  int error = names_check(metrics->names);
  if (error || !reduction.fault) return error;
  return fail(-EINVAL, "cannot work out \"%.200s\": %s.", wanted, reduction.fault);
}

static bool is_ours(const struct metric_item *item) {
  return item->definition && !item->definition->section->is_users;
}

/* So cpi adds nothing to ipc, nor does ipc:u. */
static bool repeats(const struct metric_item *item, const struct metric_item *earlier) {
  const struct tare_metric *a = &item->shown, *b = &earlier->shown;
  bool alike = a->operand_count == b->operand_count && a->uses_time == b->uses_time;
  for (int32_t i = 0; i < a->operand_count && alike; i++) alike = has_operand(b, a->operands[i]);
  return alike && ((is_ours(item) && is_ours(earlier)) || item->definition == earlier->definition);
}

static void offer(struct tare_metrics *metrics, const char *name, struct slice modifiers) {
  struct names *names = metrics->names;
  const char *text =
      arena_print(&names->arena, "%s%.*s", name, (int)modifiers.length, modifiers.text);
  struct reduction reduction = reducer_reduce(metrics->reducer, text, slice_of(""));
  enum shape shape = program_shape(&reduction.program, 0);
  if (reduction.fault || *reduction.missing || (shape != SHAPE_RATE && shape != SHAPE_OTHER))
    return;
  struct metric_item item = item_of(names, text, reduction);
  for (size_t i = 0; i < metrics->count; i++)
    if (repeats(&item, &metrics->items[i])) return;
  keep(metrics, item);
}

struct metric_search {
  struct tare_metrics *metrics;
  struct slice *modifiers; /* none, and then each that a count has */
  size_t count;
};

static void offer_listed(void *context, const struct listed_name *listed) {
  const struct metric_search *search = context;
  for (size_t i = 0; i < search->count; i++)
    offer(search->metrics, listed->name, search->modifiers[i]);
}

static void add_all(struct tare_metrics *metrics) {
  struct names *names = metrics->names;
  struct slice *all = arena_take(&names->arena, (metrics->counted_count + 1) * sizeof *all);
  if (!all) return;
  struct metric_search search = {metrics, all, 1};
  all[0] = slice_of("");
  for (size_t c = 0; c < metrics->counted_count; c++) {
    struct slice own =
        spelling_of(names, slice_of(metrics->counted[c]), NO_OUTER_SPELLING).modifiers;
    size_t i = 0;
    while (i < search.count && !slice_equals(all[i], own)) i++;
    if (i == search.count) all[search.count++] = own;
  }
  names_list(names, TARE_KIND_METRIC, &(struct name_visitor){offer_listed, &search, NULL});
}

static int fill(struct tare_metrics *metrics, const char *wanted, const char *const *counted,
                size_t count) {
  struct arena *arena = &metrics->names->arena;
  metrics->counted = arena_take(arena, (count + 1) * sizeof *counted);
  if (!metrics->counted) return fail_no_memory();
  for (size_t i = 0; i < count; i++)
    metrics->counted[i] = counted[i] ? arena_copy(arena, counted[i], strlen(counted[i])) : "";
  metrics->counted_count = count;
  metrics->reducer = reducer_new(metrics->names, metrics->counted, count);
  if (!metrics->reducer) return fail_no_memory();
  if (wanted) return add_wanted(metrics, wanted);
  add_all(metrics);
  return names_check(metrics->names);
}

int tare_metrics_open(struct tare_metrics **result, const char *wanted, const char *const *counted,
                      size_t count, const struct tare_query *given) {
  if (result) *result = NULL;
  if (!result || (count && !counted))
    return fail(-EINVAL, "tare_metrics_open() was given a null pointer.");
  struct tare_metrics *metrics = calloc(1, sizeof *metrics);
  if (!metrics) return fail_no_memory();
  struct tare_query query;
  int error = query_open(&query, given, &metrics->names);
  if (!error) error = fill(metrics, wanted, counted, count);
  if (error) {
    tare_metrics_close(metrics);
    return error;
  }
  *result = metrics;
  return (int)metrics->count;
}

const struct tare_metric *tare_metrics_entry(const struct tare_metrics *metrics, int index) {
  return metrics && index >= 0 && (size_t)index < metrics->count ? &metrics->items[index].shown
                                                                 : NULL;
}

double tare_metrics_evaluate(const struct tare_metrics *metrics, int index, const double *counts,
                             double elapsed_ns) {
  const struct tare_metric *metric = tare_metrics_entry(metrics, index);
  if (!metric || *metric->missing || (metric->operand_count && !counts)) return NAN;
  struct program program = metrics->items[index].program;
  struct step steps[program.length];
  for (size_t i = 0; i < program.length; i++) {
    steps[i] = program.steps[i];
    if (steps[i].operation != OP_COUNT && steps[i].operation != OP_ELAPSED) continue;
    steps[i].number *= steps[i].operation == OP_COUNT ? counts[steps[i].index] : elapsed_ns;
    steps[i].operation = OP_NUMBER;
    if (!isfinite(steps[i].number)) return NAN;
  }
  program.steps = steps;
  struct outcome outcome = program_run(&program, &(int64_t){1}, NULL);
  return isfinite(outcome.real) ? outcome.real : NAN;
}

void tare_metrics_close(struct tare_metrics *metrics) {
  if (metrics) names_close(metrics->names);
  free(metrics);
}
