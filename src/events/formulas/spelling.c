#include "events/formulas/spelling.h"

#include "events/tables/cores.h"
#include "events/tables/generic.h"
#include "events/tables/preset_lookup.h"

static struct modifiers parsed(struct slice text) {
  struct modifiers modifiers = {0};
  modifiers_parse(text, &modifiers);
  return modifiers;
}

static bool are_modifiers(const char *from, struct slice text) {
  return modifiers_parse(slice_between(from, slice_end(text)), &(struct modifiers){0});
}

static const char *start_of_modifiers(struct slice text) {
  const char *slash = memrchr(text.text, '/', text.length);
  if (slash) return are_modifiers(slash + 1, text) ? slash + 1 : slice_end(text);
  const char *cut = text.text;
  while (cut < slice_end(text) && (*cut != ':' || !are_modifiers(cut, text))) cut++;
  return cut;
}

/* For cpu_atom/NAME/ on a hybrid CPU, leaves NAME and gives the type. */
static int take_core_type(struct names *names, struct slice *base) {
  struct slice rest = *base, pmu = slice_take(&rest, '/'), name = slice_take(&rest, '/');
  if (!name.length || slice_find(name, '=') || slice_find(name, ',')) return ALL_CORE_TYPES;
  for (unsigned type = 0; pmus_find_cores(names) && type < names->core_count; type++) {
    if (!names->cores[type]->one_of_core_types || !slice_is(pmu, names->cores[type]->name))
      continue;
    *base = name;
    return (int)type;
  }
  return ALL_CORE_TYPES;
}

struct spelling spelling_of(struct names *names, struct slice text, struct spelling outer) {
  text = slice_trim(text);
  const char *cut = start_of_modifiers(text);
  struct slice own = slice_between(cut, slice_end(text));
  struct spelling spelling = {slice_trim(slice_between(text.text, cut)), outer.modifiers,
                              outer.core_type};
  if (own.length) {
    struct modifiers modifiers = parsed(own);
    bool chooses_modes = modifiers.wanted || modifiers.unwanted;
    slice_skip(&own, ":");
    spelling.modifiers = slice_of(arena_print(&names->arena, ":%.*s%.*s", (int)own.length, own.text,
                                              chooses_modes ? 0 : (int)outer.modifiers.length,
                                              outer.modifiers.text));
  }
  int type = take_core_type(names, &spelling.base);
  if (type == ALL_CORE_TYPES) return spelling;
  spelling.core_type = type;
  return spelling_of(names, spelling.base, spelling);
}

const char *spelling_print(struct names *names, struct spelling spelling) {
  struct slice base = spelling.base, modifiers = spelling.modifiers;
  const char *text = arena_copy(&names->arena, base.text, base.length);
  if (spelling.core_type != ALL_CORE_TYPES) {
    if (slice_find(base, '/')) return NULL;
    text = arena_print(&names->arena, "%s/%s/", names->cores[spelling.core_type]->name, text);
  }
  if (strchr(text, '/')) slice_skip(&modifiers, ":");
  return arena_print(&names->arena, "%s%.*s", text, (int)modifiers.length, modifiers.text);
}

const struct definition *spelling_definition(struct names *names, struct spelling spelling) {
  const struct definition *first = NULL;
  struct name_usage usage = {.core_type = spelling.core_type};
  if (generic_encode(spelling.base, false, &(struct perf_event_attr){0})) return NULL;
  for (unsigned type = 0; pmus_find_cores(names) && type < names->core_count; type++) {
    if (!usage_covers(&usage, type)) continue;
    const struct definition *found = presets_find(names, type, LOOKUP_VALUE, spelling.base);
    if (!first) first = found;
    if (!definitions_agree(first, found)) return NULL;
  }
  return first;
}

static bool keep_operand(void *context, struct slice text) {
  *(struct slice *)context = text;
  return true;
}

static bool stop_at_step(void *context, struct step step) {
  (void)context, (void)step;
  return false;
}

static bool is_alias(const struct definition *definition, struct slice *of) {
  if (!definition || definition->statement.kind == STATEMENT_ABSENT) return false;
  *of = definition->statement.text;
  struct formula_visitor visitor = {keep_operand, stop_at_step, of};
  return definition->statement.kind == STATEMENT_EVENT ||
         formula_parse(*of, &visitor, &(struct formula_fault){0});
}

struct spelling spelling_settle(struct names *names, struct spelling spelling) {
  struct slice other;
  for (int i = 0; i < MAX_NESTING && is_alias(spelling_definition(names, spelling), &other); i++)
    spelling = spelling_of(names, other, spelling);
  struct perf_event_attr attr = {0};
  struct generic_event generic;
  slice_skip(&spelling.base, "perf::");
  if (generic_encode(spelling.base, true, &attr) && generic_event_of(&attr, &generic))
    spelling.base = slice_of(arena_copy(&names->arena, generic.name, strlen(generic.name)));
  return spelling;
}

/* User mode is the default. */
static unsigned modes_of(struct modifiers modifiers) {
  unsigned usual = modifiers.unwanted & MODE_USER ? MODE_KERNEL : MODE_USER;
  return (modifiers.wanted ? modifiers.wanted : usual) & ~modifiers.unwanted;
}

bool spellings_count_alike(struct spelling a, struct spelling b) {
  if (a.core_type != b.core_type || !slice_spells(a.base, b.base, ".:_")) return false;
  struct modifiers x = parsed(a.modifiers), y = parsed(b.modifiers);
  return modes_of(x) == modes_of(y) && x.sides == y.sides && x.unwanted_sides == y.unwanted_sides &&
         x.not_idle == y.not_idle && x.precise == y.precise && x.most_precise == y.most_precise &&
         x.pinned == y.pinned;
}
