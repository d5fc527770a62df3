#include "events/formulas/definitions.h"

#include <errno.h>
#include <math.h>

#include "events/formula.h"
#include "events/name/vendor.h"
#include "events/tables/cores.h"
#include "events/tables/known_work.h"
#include "events/tables/preset_chain.h"
#include "events/tables/preset_lookup.h"
#include "events/tables/vendor_events.h"

struct compilation {
  struct builder *builder;
  const struct name_usage *usage;
  bool subtracts;
};

static bool compile_operand(void *context, struct slice text) {
  const struct compilation *compilation = context;
  struct name_usage usage = *compilation->usage;
  usage.name = text;
  return compilation->builder->resolve(compilation->builder, text, usage) == RESOLVED;
}

static bool is_whole(double number) {
  return fabs(number) < 0x1p62 && number == (double)(int64_t)number;
}

/* Multiplies out `number * (count + count...)` where sysfs scales the counts by fractions, if that
 * leaves whole numbers. Bytes of memory traffic then stay exact, and have all 64 bits. */
static bool cancel_scales(struct program *program) {
  struct step *end = program->steps + program->length, *first = end;
  while (first - program->steps > 3 && first[-1].operation == OP_ADD &&
         first[-2].operation == OP_COUNT)
    first -= 2;
  if (first[-1].operation != OP_COUNT || first[-2].operation != OP_NUMBER) return false;
  double factor = (--first)[-1].number;
  for (const struct step *step = first; step < end; step++)
    if (step->operation == OP_COUNT && (is_whole(step->number) || !is_whole(factor * step->number)))
      return false;
  for (struct step *step = first; step < end; step++)
    step[-1] = (struct step){step->operation, step->index, factor * step->number};
  program->length--;
  return true;
}

static bool compile_step(void *context, struct step step) {
  struct compilation *compilation = context;
  compilation->builder->event->is_formula = true;
  compilation->subtracts |= step.operation == OP_SUBTRACT;
  if (step.operation == OP_MULTIPLY && cancel_scales(&compilation->builder->event->program))
    return true;
  return add_step(compilation->builder, step) == RESOLVED;
}

enum resolution formula_compile(struct builder *builder, struct slice text,
                                const struct name_usage *usage) {
  const struct program *program = &builder->event->program;
  size_t first = program->length;
  struct compilation compilation = {builder, usage, false};
  struct formula_visitor visitor = {compile_operand, compile_step, &compilation};
  struct formula_fault fault;
  if (!formula_parse(text, NULL, &fault)) {
    struct slice rest = slice_between(fault.where, slice_end(text));
    return rest.length ? refuse_name(builder, "%s at \"%.*s\"", fault.what, QUOTED(rest))
                       : refuse_name(builder, "%s at the end of the formula", fault.what);
  }
  if (!formula_parse(text, &visitor, &fault)) return REFUSED;
  /* Counters do not tick at quite the same instant, so a difference can dip below zero. */
  if (!compilation.subtracts || program_is_fractional(program, first)) return RESOLVED;
  return add_step(builder, (struct step){.operation = OP_FLOOR});
}

static const char *cpu_phrase(struct builder *builder, int core_type) {
  struct names *names = builder->names;
  const struct chain *chain = presets_chain(names, core_type < 0 ? 0 : (unsigned)core_type);
  struct slice title =
      chain->model ? chain->model->heading[STATEMENT_TITLE] : slice_of(chain_cpu(names, chain));
  if (chain->model && !title.length) title = chain->model->name;
  if (core_type < 0 || names->core_count < 2)
    return arena_copy(&names->arena, title.text, title.length);
  return arena_print(&names->arena, "the %s cores of %.*s", names->cores[core_type]->name,
                     QUOTED(title));
}

static void expect_of_steps(struct event *event, size_t first_step, uint64_t known_work) {
  for (size_t i = first_step; i < event->program.length && known_work; i++) {
    const struct step *step = &event->program.steps[i];
    if (step->operation == OP_COUNT && event->encodings[step->index].pmu->kind == PMU_CORE)
      event->encodings[step->index].known_work |=
          event->encodings[step->index].is_amended ? 0 : known_work;
  }
}

static enum resolution expand(struct builder *builder, const struct definition *definition,
                              const struct name_usage *usage) {
  const struct statement *statement = &definition->statement;
  for (unsigned i = 0; i < builder->depth; i++)
    if (builder->within[i]->statement.name.text == statement->name.text)
      return refuse_name(builder, "%.*s refers to itself", QUOTED(statement->name));
  if (builder->depth == MAX_NESTING)
    return refuse_name(builder, "definitions nest more than %d deep", MAX_NESTING);
  if (statement->kind == STATEMENT_ABSENT)
    return refuse_absent(
        builder, "%s is absent on %s: %.*s", subject_of_cause(builder, statement->name),
        cpu_phrase(builder, usage->core_type), (int)statement->text.length, statement->text.text);
  builder->within[builder->depth++] = definition;
  size_t first_step = builder->event->program.length;
  enum resolution result = statement->kind == STATEMENT_EVENT
                               ? builder->resolve(builder, statement->text, *usage)
                               : formula_compile(builder, statement->text, usage);
  builder->depth--;
  /* A user's file may give a preset another meaning. */
  if (result == RESOLVED && !definition->section->is_users)
    expect_of_steps(builder->event, first_step, known_work_bit_of_preset(statement->name));
  return result;
}

static enum resolution refuse_undefined(struct builder *builder, struct slice name, int core_type) {
  const struct chain *chain =
      presets_chain(builder->names, core_type < 0 ? 0 : (unsigned)core_type);
  if (!chain->model)
    return refuse_absent(builder,
                         "%s has no definition, as tare has no presets for this CPU (%s). Generic "
                         "events still work, and TARE_PRESETS can name a file that defines it",
                         subject_of_cause(builder, name), chain_cpu(builder->names, chain));
  return refuse_absent(builder,
                       "%s has no definition for %s. `tare list` shows what can be counted",
                       subject_of_cause(builder, name), cpu_phrase(builder, core_type));
}

static bool counts_beyond_cores(const struct event *event, size_t first_step) {
  for (size_t i = first_step; i < event->program.length; i++)
    if (event->program.steps[i].operation == OP_COUNT &&
        event->encodings[event->program.steps[i].index].pmu->kind != PMU_CORE)
      return true;
  return false;
}

/* Counts and rates add up over core types. Other values are averaged by the time on each. */
static enum resolution expand_by_type(struct builder *builder,
                                      const struct definition *const *found, struct slice name,
                                      const struct name_usage *outer) {
  struct event *event = builder->event;
  struct name_usage usage = *outer;
  unsigned parts = 0;
  for (unsigned type = 0; type < builder->names->core_count; type++) {
    if (!usage_covers(outer, type)) continue;
    size_t first = event->program.length;
    usage.core_type = (int)type;
    enum resolution result =
        found[type] ? expand(builder, found[type], &usage) : vendor_resolve(builder, name, &usage);
    if (result == NOT_FOUND) continue;
    if (result == REFUSED) return REFUSED;
    if (counts_beyond_cores(event, first))
      return refuse_absent(builder, "%s differs between core types, yet counts outside the cores",
                           subject_of_cause(builder, name));
    enum shape shape = program_shape(&event->program, first);
    enum operation share = shape == SHAPE_OTHER || shape == SHAPE_TIME ? OP_WEIGHT : OP_PART;
    if (add_step(builder, (struct step){share, type, 0}) != RESOLVED ||
        (parts++ && add_step(builder, (struct step){.operation = OP_ADD}) != RESOLVED))
      return REFUSED;
  }
  return RESOLVED;
}

static void note_origin(struct builder *builder, const struct definition *const *found,
                        const struct definition *first, bool alike) {
  struct names *names = builder->names;
  struct event *event = builder->event;
  set_kind(builder, definition_kind(&first->statement));
  if (builder->depth || event->source) return;
  event->source = arena_copy(&names->arena, first->source.text, first->source.length);
  event->formula = "";
  for (unsigned type = 0; type < names->core_count; type++) {
    if (!found[type] || found[type]->statement.kind == STATEMENT_ABSENT) continue;
    struct slice text = found[type]->statement.text;
    event->formula = alike ? arena_copy(&names->arena, text.text, text.length)
                           : arena_print(&names->arena, "%s%s%s: %.*s", event->formula,
                                         *event->formula ? "; " : "", names->cores[type]->name,
                                         (int)text.length, text.text);
  }
}

enum resolution definition_resolve(struct builder *builder, struct slice name,
                                   const struct name_usage *usage) {
  struct names *names = builder->names;
  const struct definition *found[MAX_CORE_TYPES] = {0}, *first = NULL;
  int lacking = ALL_CORE_TYPES;
  unsigned undefined = 0; /* a bit for each type */
  bool alike = true;
  for (unsigned type = 0; pmus_find_cores(names) && type < names->core_count; type++) {
    if (!usage_covers(usage, type)) continue;
    found[type] = presets_find(names, type, LOOKUP_VALUE, name);
    if (!first) first = found[type];
    if (!found[type]) undefined |= 1U << type;
    alike &= definitions_agree(first, found[type]);
  }
  if (names_check(names)) return REFUSED;
  if (!first) return NOT_FOUND;
  note_origin(builder, found, first, alike);
  for (unsigned type = 0; undefined >> type; type++)
    if (undefined >> type & 1 && !vendor_find_on_core(names, type, name, &(struct vendor_event){0}))
      lacking = (int)type;
  /* A vendor's event may belong to one type. A sum that left a type out would look whole. */
  if (lacking != ALL_CORE_TYPES && (builder->depth || first->statement.kind != STATEMENT_EVENT))
    return refuse_undefined(builder, name, lacking);
  /* A shared formula works on operands that are summed first, which keeps ratios exact. */
  enum resolution result =
      alike ? expand(builder, first, usage) : expand_by_type(builder, found, name, usage);
  if (builder->depth) return result;
  const struct definition *described = presets_find_on_any_type(names, LOOKUP_DESCRIPTION, name);
  struct slice unit = described ? described->statement.unit : (struct slice){0};
  if (unit.length || builder->event->is_formula)
    builder->event->unit = arena_copy(&names->arena, unit.text, unit.length);
  return result;
}

enum resolution definition_explain_absence(struct builder *builder, struct slice name,
                                           const struct name_usage *usage) {
  const struct definition *known = presets_find_anywhere(builder->names, name);
  if (!known) return NOT_FOUND;
  set_kind(builder, definition_kind(&known->statement));
  return refuse_undefined(builder, name, usage->core_type);
}
