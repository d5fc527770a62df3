#include "events/formulas/reduction.h"

#include "events/tables/preset_lookup.h"
#include "support/error.h"

/* Definitions that each use the next twice would otherwise take for ever. */
enum { LONGEST_FORMULA = 16 << 10, MOST_VISITS = 8 * MAX_STEPS };

struct reducer {
  struct names *names;
  const char *const *at_hand;
  struct spelling *settled;
  size_t count;

  const char *fault, *missing;
  unsigned depth, visits;
  size_t length, step_count;
  char text[LONGEST_FORMULA];
  struct step steps[MAX_STEPS];
};

struct reducer *reducer_new(struct names *names, const char *const *at_hand, size_t count) {
  struct reducer *reducer = arena_take(&names->arena, sizeof *reducer);
  struct spelling *settled = arena_take(&names->arena, (count + 1) * sizeof *settled);
  if (!reducer || !settled) return NULL;
  reducer->names = names;
  reducer->at_hand = at_hand;
  reducer->settled = settled;
  reducer->count = count;
  for (size_t i = 0; i < count; i++)
    settled[i] =
        spelling_settle(names, spelling_of(names, slice_of(at_hand[i]), NO_OUTER_SPELLING));
  return reducer;
}

static bool give_up(struct reducer *reducer, const char *fault) {
  if (!reducer->fault) reducer->fault = fault;
  return false;
}

/* A nanosecond in the name's unit, or 0 if it is no name for elapsed time. */
static double time_scale(struct slice name) {
  if (slice_is(name, "seconds")) return 1e-9;
  return slice_is(name, "duration_time") || slice_is(name, "elapsed") ? 1 : 0;
}

static bool is_just(struct slice text, const char *name) {
  return strlen(name) == text.length && memcmp(name, text.text, text.length) == 0;
}

/* These two give `count` if it is not at hand. */
static size_t find_exactly(const struct reducer *reducer, struct slice name) {
  size_t i = 0;
  while (i < reducer->count && !is_just(name, reducer->at_hand[i])) i++;
  return i;
}

static size_t find_alike(struct reducer *reducer, struct spelling spelling) {
  struct spelling settled = spelling_settle(reducer->names, spelling);
  size_t i = 0;
  while (i < reducer->count && !spellings_count_alike(reducer->settled[i], settled)) i++;
  return i;
}

static bool compile_step(void *context, struct step step) {
  struct reducer *reducer = context;
  if (reducer->step_count == MAX_STEPS) return false;
  reducer->steps[reducer->step_count++] = step;
  return true;
}

static bool lists(const char *list, struct slice name) {
  size_t length = strlen(list);
  for (const char *at = list;
       (at = memmem(at, length - (size_t)(at - list), name.text, name.length)); at++)
    if ((at == list || at[-1] == ',') && (!at[name.length] || at[name.length] == ',')) return true;
  return false;
}

static bool compile_operand(void *context, struct slice name) {
  struct reducer *reducer = context;
  if (time_scale(name) != 0)
    return compile_step(reducer, (struct step){OP_ELAPSED, 0, time_scale(name)});
  size_t index = find_exactly(reducer, name);
  if (index == reducer->count && reducer->missing && !lists(reducer->missing, name))
    reducer->missing = arena_print(&reducer->names->arena, "%s%s%.*s", reducer->missing,
                                   *reducer->missing ? "," : "", (int)name.length, name.text);
  return compile_step(reducer, (struct step){OP_COUNT, (unsigned)index, 1});
}

/* Of the text from `start` on. The steps last until the next call. */
static struct program compile(struct reducer *reducer, size_t start) {
  struct formula_visitor visitor = {compile_operand, compile_step, reducer};
  struct slice text = {reducer->text + start, reducer->length - start};
  reducer->step_count = 0;
  if (reducer->fault || !formula_parse(text, &visitor, &(struct formula_fault){0})) {
    give_up(reducer, "its formula is too long. Split it");
    reducer->step_count = 0;
  }
  return (struct program){reducer->steps, reducer->step_count, .fractional = true};
}

static bool adds_up(struct reducer *reducer, size_t start) {
  struct program program = compile(reducer, start);
  return program_shape(&program, 0) == SHAPE_COUNT;
}

static void append(struct reducer *reducer, struct slice text) {
  if (text.length > LONGEST_FORMULA - reducer->length) {
    give_up(reducer, "its formula is too long. Split it");
    return;
  }
  memcpy(reducer->text + reducer->length, text.text, text.length);
  reducer->length += text.length;
}

static void append_quoted(struct reducer *reducer, const char *name) {
  append(reducer, slice_of("\""));
  append(reducer, slice_of(name));
  append(reducer, slice_of("\""));
}

/* The calls that write a part of the formula return whether all its counts are at hand. */
static bool write_name(struct reducer *reducer, struct spelling spelling);

struct rewriting {
  struct reducer *reducer;
  struct spelling outer;
  const char *copied; /* up to here */
  bool is_whole;
};

static bool rewrite_operand(void *context, struct slice name) {
  struct rewriting *rewriting = context;
  struct reducer *reducer = rewriting->reducer;
  bool is_quoted =
      name.text > rewriting->copied && slice_find(slice_between(rewriting->copied, name.text), '"');
  const char *start = name.text, *end = slice_end(name);
  while (is_quoted && *--start != '"') continue;
  while (is_quoted && *end++ != '"') continue;
  append(reducer, slice_between(rewriting->copied, start));
  rewriting->copied = end;
  rewriting->is_whole &= write_name(reducer, spelling_of(reducer->names, name, rewriting->outer));
  return !reducer->fault;
}

static bool pass_step(void *context, struct step step) {
  (void)context, (void)step;
  return true;
}

static bool write_formula(struct reducer *reducer, struct slice text, struct spelling outer) {
  if (reducer->depth == MAX_NESTING)
    return give_up(reducer, "its definitions refer to themselves, or nest too deep");
  struct rewriting rewriting = {reducer, outer, text.text, true};
  struct formula_visitor visitor = {rewrite_operand, pass_step, &rewriting};
  struct formula_fault fault;
  if (reducer->depth++) append(reducer, slice_of("("));
  if (!formula_parse(text, &visitor, &fault)) give_up(reducer, fault.what);
  append(reducer, slice_between(rewriting.copied, slice_end(text)));
  if (--reducer->depth) append(reducer, slice_of(")"));
  return rewriting.is_whole;
}

/* Arm's PAPI_BR_INS is a code of its own, but the kernel's "branches" serves on every CPU. */
static bool write_for_any_cpu(struct reducer *reducer, struct spelling spelling) {
  const struct definition *general = presets_find_general(reducer->names, spelling.base);
  return general && general->statement.kind == STATEMENT_FORMULA &&
         write_formula(reducer, general->statement.text, spelling);
}

static bool write_name(struct reducer *reducer, struct spelling spelling) {
  if (++reducer->visits > MOST_VISITS) return give_up(reducer, "its formula is too long. Split it");
  if (time_scale(spelling.base) != 0) {
    append(reducer, spelling.base);
    return true;
  }
  const char *name = spelling_print(reducer->names, spelling);
  if (!name) return give_up(reducer, "its terms cannot be limited to one type of core");
  size_t index = find_exactly(reducer, slice_of(name)), start = reducer->length;
  if (index == reducer->count) index = find_alike(reducer, spelling);
  if (index < reducer->count) {
    append_quoted(reducer, reducer->at_hand[index]);
    return true;
  }
  const struct definition *definition = spelling_definition(reducer->names, spelling);
  if (definition && definition->statement.kind == STATEMENT_FORMULA) {
    if (write_formula(reducer, definition->statement.text, spelling)) return true;
    if (!adds_up(reducer, start)) return false;
    reducer->length = start;
    if (!definition->section->is_users && write_for_any_cpu(reducer, spelling)) return true;
    reducer->length = start;
  }
  append_quoted(reducer, name);
  return false;
}

struct reduction reducer_reduce(struct reducer *reducer, const char *metric,
                                struct slice modifiers) {
  struct arena *arena = &reducer->names->arena;
  struct spelling outer = NO_OUTER_SPELLING;
  outer.modifiers = modifiers;
  reducer->fault = reducer->missing = NULL;
  reducer->length = reducer->visits = 0;
  const char *formula = formula_in_list(metric);
  if (formula)
    write_formula(reducer, slice_trim(slice_of(formula)), outer);
  else
    write_name(reducer, spelling_of(reducer->names, slice_of(metric), outer));
  reducer->missing = "";
  struct program program = compile(reducer, 0);
  size_t size = program.length * sizeof *program.steps;
  program.steps = arena_take(arena, size + 1);
  if (program.steps) memcpy(program.steps, reducer->steps, size);
  if (!program.steps) program.length = 0;
  return (struct reduction){arena_copy(arena, reducer->text, reducer->length), reducer->missing,
                            reducer->fault, program};
}

bool reduction_misses(const struct reduction *reduction, const char *name) {
  return lists(reduction->missing, slice_of(name));
}
