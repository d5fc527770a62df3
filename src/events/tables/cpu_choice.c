#include "events/tables/cpu_choice.h"

#include <errno.h>
#include <stdlib.h>

#include "support/error.h"

enum fit { FIT_NONE, FIT_VENDOR, FIT_MODEL };

static enum fit fit_of_ours(const struct section *section, const struct cpu_identity *identity) {
  const struct preset_match *match = section->matches;
  bool is_for_any = !match->family;
  while (match->family &&
         (match->family != identity->family || identity->model < match->first_model ||
          identity->model > match->last_model))
    match++;
  struct slice list = section->heading[STATEMENT_MATCH];
  if (!list.length || (!is_for_any && !match->family) ||
      !slice_is(slice_take(&list, '-'), identity->vendor))
    return FIT_NONE;
  return is_for_any ? FIT_VENDOR : FIT_MODEL;
}

static enum fit fit_of(const struct section *section, const struct cpu_identity *identity) {
  if (!section->is_users) return fit_of_ours(section, identity);
  enum fit fit = FIT_NONE;
  struct cpu_pattern pattern;
  struct slice list = section->heading[STATEMENT_MATCH];
  while (list.length) {
    struct slice item = slice_take(&list, ',');
    if (!slice_begins(item, identity->vendor) || !cpu_pattern_parse(item, &pattern) ||
        !slice_is(pattern.vendor, identity->vendor))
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
static bool is_of_type(const struct pmu *core, struct slice type) {
  return !type.length || !core || slice_is(type, core->name) ||
         (slice_is(type, "cpu_core") && !core->one_of_core_types);
}

bool section_suits(const struct section *section, const struct pmu *core) {
  return is_of_type(core, section->heading[STATEMENT_CORE_TYPE]);
}

static bool list_is_called(const struct vendor_list *list, struct slice name) {
  return slice_is(name, list->name) || slice_lists(slice_of(list->aliases), name);
}

/* The first model of the list called `name`, among those that the section matches. An empty name
 * or a NULL section stands for any. */
static bool find_listed(const struct section *section, struct slice name, struct wanted_cpu *cpu) {
  const struct vendor_match *match;
  for (size_t i = 0; (match = vendor_match_at(i)); i++) {
    if (name.length && !list_is_called(vendor_list_of(match), name)) continue;
    struct cpu_identity identity = {"", match->family, match->first_model, match->first_stepping};
    memcpy(identity.vendor, match->vendor, sizeof identity.vendor);
    for (; identity.model <= match->last_model; identity.model++) {
      if (section && fit_of(section, &identity) != FIT_MODEL) continue;
      *cpu = (struct wanted_cpu){.identity = identity};
      return true;
    }
  }
  return false;
}

struct wanted_cpu cpu_of_section(const struct section *section, struct slice name) {
  struct wanted_cpu cpu = {0};
  if (!find_listed(section, name, &cpu) && !find_listed(section, section->name, &cpu))
    find_listed(section, slice_of(""), &cpu);
  return cpu;
}

/* VENDOR-FAMILY-MODEL, and perhaps -STEPPING. */
static bool parse_id(struct slice text, struct wanted_cpu *cpu) {
  struct slice stepping = text;
  for (int part = 0; part < 3; part++) slice_take(&stepping, '-');
  uint64_t number = 0;
  if (stepping.length) text = slice_between(text.text, stepping.text - 1);
  struct cpu_pattern pattern;
  if ((stepping.length && (!slice_to_integer(stepping, 16, &number) || number > LAST_STEPPING)) ||
      !cpu_pattern_parse(text, &pattern) || pattern.any)
    return false;
  *cpu = (struct wanted_cpu){
      .identity = {"", (unsigned)pattern.family, (unsigned)pattern.first_model, (unsigned)number}};
  memcpy(cpu->identity.vendor, pattern.vendor.text, pattern.vendor.length);
  return true;
}

struct wanted_cpu cpu_wanted(struct names *names, const struct pmu *core) {
  const char *chosen = names_chosen_cpu(names);
  if (!chosen) {
    int place = core && core->cpus ? (int)strtol(core->cpus, NULL, 10) : ANY_CPU;
    return (struct wanted_cpu){.identity = arch_cpu_identity(place)};
  }
  struct slice name = slice_trim(slice_of(chosen));
  struct wanted_cpu wanted = {0};
  if (parse_id(name, &wanted)) return wanted;
  const struct presets *presets = presets_load(names);
  size_t i = 0;
  while (i < presets->count && !section_is_called(&presets->sections[i], name)) i++;
  if (i < presets->count)
    wanted = cpu_of_section(&presets->sections[i], name);
  else if (find_listed(NULL, name, &wanted))
    return wanted;
  wanted.name = name;
  return wanted;
}

struct section *cpu_section(const struct presets *presets, const struct wanted_cpu *wanted,
                            const struct pmu *core, bool users) {
  struct section *best = NULL;
  struct slice name = wanted->name;
  for (size_t i = 0; i < presets->count && name.length; i++) {
    if (!section_is_called(&presets->sections[i], name)) continue;
    name = presets->sections[i].name; /* the core types of a hybrid share this, not the aliases */
    break;
  }
  for (size_t i = 0; i < presets->count; i++) {
    struct section *section = &presets->sections[i];
    if (users && !section->is_users) break; /* theirs come first */
    if (section->is_users != users) continue;
    enum fit fit = name.length ? (section_is_called(section, name) ? FIT_MODEL : FIT_NONE)
                               : fit_of(section, &wanted->identity);
    if (fit == FIT_NONE || !section_suits(section, core)) continue;
    if (fit == FIT_MODEL) return section;
    if (!best) best = section;
  }
  return best;
}

static bool covers(const struct vendor_match *match, const struct wanted_cpu *wanted) {
  const struct cpu_identity *identity = &wanted->identity;
  if (identity->family != match->family || identity->model < match->first_model ||
      identity->model > match->last_model || !slice_is(slice_of(identity->vendor), match->vendor))
    return false;
  return match->first_stepping <= identity->stepping && identity->stepping <= match->last_stepping;
}

const struct vendor_list *cpu_list(const struct wanted_cpu *wanted, const struct pmu *core) {
  const struct vendor_match *match;
  for (size_t i = 0; (match = vendor_match_at(i)); i++)
    if (covers(match, wanted) && is_of_type(core, slice_of(vendor_list_of(match)->core_type)))
      return vendor_list_of(match);
  return NULL;
}

static const struct section *any_section(struct names *names, const struct wanted_cpu *wanted) {
  const struct presets *presets = presets_load(names);
  const struct section *ours = cpu_section(presets, wanted, NULL, false);
  return ours ? ours : cpu_section(presets, wanted, NULL, true);
}

unsigned cpu_core_types(struct names *names, const char *types[MAX_CORE_TYPES]) {
  struct wanted_cpu wanted = cpu_wanted(names, NULL);
  const struct vendor_match *match;
  unsigned count = 0;
  for (size_t i = 0; (match = vendor_match_at(i)) && count < MAX_CORE_TYPES; i++)
    if (*vendor_list_of(match)->core_type && covers(match, &wanted))
      types[count++] = vendor_list_of(match)->core_type;
  const struct section *model = count ? NULL : any_section(names, &wanted);
  const struct presets *presets = presets_load(names);
  for (size_t i = 0; model && i < presets->count && count < MAX_CORE_TYPES; i++) {
    const struct section *section = &presets->sections[i];
    struct slice type = section->heading[STATEMENT_CORE_TYPE];
    if (type.length && section->is_users == model->is_users &&
        slice_equals(section->name, model->name))
      types[count++] = arena_copy(&names->arena, type.text, type.length);
  }
  return count;
}

int cpu_choose(struct names *names, const char *absent_cpu) {
  struct slice name = slice_trim(slice_of(absent_cpu ? absent_cpu : ""));
  if (!name.length) return 0;
  names->absent_cpu = arena_copy(&names->arena, name.text, name.length);
  struct wanted_cpu wanted = cpu_wanted(names, NULL);
  if (any_section(names, &wanted) || cpu_list(&wanted, NULL) || names_check(names))
    return names_check(names);
  const struct presets *presets = presets_load(names);
  const char *known = "";
  for (size_t i = 0; i < presets->count && strlen(known) < ERROR_TEXT_SIZE; i++) {
    const struct section *section = &presets->sections[i];
    if (section->heading[STATEMENT_MATCH].length &&
        (!i || !slice_equals(section[-1].name, section->name)))
      known =
          arena_print(&names->arena, "%s%s%.*s", known, *known ? ", " : "", QUOTED(section->name));
  }
  return fail(-ENOENT, "no presets are for a CPU called \"%.80s\". Use one of %s.",
              names->absent_cpu, known);
}
