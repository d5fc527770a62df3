/* Chooses the sections that apply to a CPU, and their order. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "events/presets.h"
#include "support/error.h"

enum fit { FIT_NONE, FIT_VENDOR, FIT_MODEL };

static enum fit fit_of_ours(const struct section *section, const struct cpu_identity *identity) {
  const struct preset_match *match = section->matches;
  bool is_for_any = !match->family;
  while (match->family &&
         (match->family != identity->family || identity->model < match->first_model ||
          identity->model > match->last_model))
    match++;
  struct span list = section->heading[STATEMENT_MATCH];
  if (!list.length || (!is_for_any && !match->family) ||
      !span_is(span_take(&list, '-'), identity->vendor))
    return FIT_NONE;
  return is_for_any ? FIT_VENDOR : FIT_MODEL;
}

static enum fit fit_of(const struct section *section, const struct cpu_identity *identity) {
  if (!section->is_users) return fit_of_ours(section, identity);
  enum fit fit = FIT_NONE;
  struct cpu_pattern pattern;
  struct span list = section->heading[STATEMENT_MATCH];
  while (list.length) {
    struct span item = span_take(&list, ',');
    if (!span_begins(item, identity->vendor) || !cpu_pattern_parse(item, &pattern) ||
        !span_is(pattern.vendor, identity->vendor))
      continue;
    if (pattern.any)
      fit = FIT_VENDOR;
    else if (pattern.family == identity->family && pattern.first_model <= identity->model &&
             identity->model <= pattern.last_model)
      return FIT_MODEL;
  }
  return fit;
}

/* With its small cores switched off, a hybrid CPU has one PMU, which is called "cpu". */
static bool suits(const struct section *section, const struct pmu *core) {
  struct span type = section->heading[STATEMENT_CORE_TYPE];
  return !type.length || !core || span_is(type, core->name) ||
         (span_is(type, "cpu_core") && !core->one_of_core_types);
}

static struct wanted_cpu wanted_for(const struct names *names, const struct pmu *core) {
  const char *chosen = names_chosen_cpu(names);
  if (!chosen)
    return (struct wanted_cpu){
        .identity =
            arch_cpu_identity(core && core->cpus ? (int)strtol(core->cpus, NULL, 10) : ANY_CPU)};
  struct wanted_cpu wanted = {.name = span_trim(span_of(chosen))};
  struct cpu_pattern pattern;
  if (!cpu_pattern_parse(wanted.name, &pattern) || pattern.any) return wanted;
  wanted = (struct wanted_cpu){
      .identity = {"", (unsigned)pattern.family, (unsigned)pattern.first_model}};
  memcpy(wanted.identity.vendor, pattern.vendor.text, pattern.vendor.length);
  return wanted;
}

/* The best of the users' sections, or of ours. A NULL core stands for any type. */
static struct section *find_model(const struct presets *presets, const struct wanted_cpu *wanted,
                                  const struct pmu *core, bool users) {
  struct section *best = NULL;
  struct span name = wanted->name;
  for (size_t i = 0; i < presets->count && name.length; i++) {
    if (!section_is_called(&presets->sections[i], name)) continue;
    name = presets->sections[i].name; /* the core types of a hybrid share this, not the aliases */
    break;
  }
  for (size_t i = 0; i < presets->count; i++) {
    struct section *section = &presets->sections[i];
    if (section->is_users != users || !suits(section, core)) continue;
    enum fit fit = name.length ? (section_is_called(section, name) ? FIT_MODEL : FIT_NONE)
                               : fit_of(section, &wanted->identity);
    if (fit == FIT_MODEL) return section;
    if (fit == FIT_VENDOR && !best) best = section;
  }
  return best;
}

static bool chain_holds(const struct chain *chain, const struct section *section) {
  for (unsigned i = 0; i < chain->count; i++)
    if (chain->sections[i] == section) return true;
  return false;
}

static void extend_chain(struct names *names, struct chain *chain, struct section *section) {
  if (chain_holds(chain, section)) return;
  if (chain->count < MAX_CHAIN)
    chain->sections[chain->count++] = section;
  else
    names->error =
        fail(-E2BIG, "more than %d preset sections apply to this CPU. Join some in %.300s.",
             MAX_CHAIN, chain->sections[0]->file->path);
}

/* Adds a section and those that it inherits from. A user's section of the same name as one of ours
 * comes along with it. */
static void add_lineage(struct names *names, struct chain *chain, const struct pmu *core,
                        struct section *section) {
  const struct presets *presets = presets_load(names);
  while (section && !names->error && !chain_holds(chain, section)) {
    extend_chain(names, chain, section);
    struct section *parent = NULL;
    for (size_t i = 0; i < presets->count; i++) {
      struct section *other = &presets->sections[i];
      if (!suits(other, core) || chain_holds(chain, other)) continue;
      if (other->is_users && !section->is_users && section_is_called(section, other->name))
        extend_chain(names, chain, other);
      else if (!parent && section->heading[STATEMENT_INHERITS].length &&
               other->is_users <= section->is_users &&
               section_is_called(other, section->heading[STATEMENT_INHERITS]))
        parent = other;
    }
    section = parent;
  }
}

static void put_users_first(struct chain *chain) {
  for (unsigned i = 1; i < chain->count; i++)
    for (unsigned j = i; j && chain->sections[j]->is_users > chain->sections[j - 1]->is_users;
         j--) {
      struct section *later = chain->sections[j];
      chain->sections[j] = chain->sections[j - 1];
      chain->sections[j - 1] = later;
    }
}

const struct chain *presets_chain(struct names *names, unsigned core_type) {
  static const struct chain none;
  const struct presets *presets = presets_load(names);
  if (!presets->count || !pmus_find_cores(names)) return &none;
  struct chain *chain = &names->presets->chains[core_type];
  if (chain->count) return chain;
  const struct pmu *core = names->cores[core_type];
  chain->cpu = wanted_for(names, core);
  struct span *name = &chain->cpu.name; /* it may lie in the environment, which can change */
  *name = span_of(arena_copy(&names->arena, name->text, name->length));
  struct section *users = find_model(presets, &chain->cpu, core, true);
  struct section *ours = find_model(presets, &chain->cpu, core, false);
  chain->model = ours ? ours : users;
  add_lineage(names, chain, core, users);
  add_lineage(names, chain, core, ours);
  for (size_t i = 0; i < presets->count; i++)
    if (span_is(presets->sections[i].name, "any") && suits(&presets->sections[i], core))
      extend_chain(names, chain, &presets->sections[i]);
  put_users_first(chain);
  return names->error ? &none : chain;
}

const char *chain_cpu(struct names *names, const struct chain *chain) {
  char text[CPU_TEXT_SIZE];
  if (chain->cpu.name.length)
    snprintf(text, sizeof text, "%.*s", QUOTED(chain->cpu.name));
  else
    cpu_identity_print(&chain->cpu.identity, text);
  return arena_copy(&names->arena, text, strlen(text));
}

struct span presets_vendor(struct names *names) {
  const struct chain *chain = presets_chain(names, 0);
  struct span id = {0};
  for (unsigned i = 0; i < chain->count && !id.length; i++)
    id = chain->sections[i]->heading[STATEMENT_MATCH];
  if (!id.length) id = span_of(chain_cpu(names, chain));
  return span_take(&id, '-');
}

static const struct section *find_chosen(struct names *names) {
  const struct presets *presets = presets_load(names);
  struct wanted_cpu wanted = wanted_for(names, NULL);
  const struct section *ours = find_model(presets, &wanted, NULL, false);
  return ours ? ours : find_model(presets, &wanted, NULL, true);
}

unsigned presets_core_types(struct names *names, const char *types[MAX_CORE_TYPES]) {
  const struct section *model = find_chosen(names);
  const struct presets *presets = presets_load(names);
  unsigned count = 0;
  for (size_t i = 0; model && i < presets->count && count < MAX_CORE_TYPES; i++) {
    const struct section *section = &presets->sections[i];
    struct span type = section->heading[STATEMENT_CORE_TYPE];
    if (type.length && section->is_users == model->is_users &&
        span_equals(section->name, model->name))
      types[count++] = arena_copy(&names->arena, type.text, type.length);
  }
  return count;
}

int presets_check_cpu(struct names *names) {
  if (find_chosen(names) || names_check(names)) return names_check(names);
  const struct presets *presets = presets_load(names);
  const char *known = "";
  for (size_t i = 0; i < presets->count && strlen(known) < ERROR_TEXT_SIZE; i++) {
    const struct section *section = &presets->sections[i];
    if (section->heading[STATEMENT_MATCH].length &&
        (!i || !span_equals(section[-1].name, section->name)))
      known =
          arena_print(&names->arena, "%s%s%.*s", known, *known ? ", " : "", QUOTED(section->name));
  }
  return fail(-ENOENT, "no presets are for a CPU called \"%.80s\". Use one of %s.",
              names->absent_cpu, known);
}
