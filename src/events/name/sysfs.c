#include "events/name/sysfs.h"

#include <errno.h>

#include "events/name/counts.h"
#include "events/name/terms.h"
#include "events/tables/architectures.h"
#include "events/tables/cores.h"
#include "events/tables/generic.h"
#include "events/tables/preset_lookup.h"

enum resolution sysfs_add_listed(struct builder *builder, struct pmu *pmu,
                                 const struct vendor_event *listed, const struct name_usage *usage,
                                 unsigned *parts) {
  struct encoding encoding;
  if (terms_encode_listed(builder, pmu, listed, &encoding) != RESOLVED ||
      check_implemented(builder, &encoding) != RESOLVED)
    return REFUSED;
  return add_count(builder, usage, encoding, parts);
}

static enum resolution add_on(struct builder *builder, struct pmu *pmu, struct slice terms,
                              const struct name_usage *usage, unsigned *parts) {
  struct encoding encoding;
  if (terms_encode(builder, pmu, terms, &encoding) != RESOLVED ||
      (builder->depth && check_implemented(builder, &encoding) != RESOLVED))
    return REFUSED;
  return add_count(builder, usage, encoding, parts);
}

static bool begins_with_any(struct slice name, const char *const *prefixes, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (slice_begins(name, prefixes[i])) return true;
  return false;
}

static enum resolution add_elsewhere(struct builder *builder, struct slice pmu, struct slice terms,
                                     struct encoding encoding, const struct name_usage *usage) {
  struct names *names = builder->names;
  if (!names->absent_cpu || slice_begins(pmu, "cpu_"))
    return refuse_here(
        builder, -ENOENT,
        "this machine has no %.*s PMU. Virtual machines seldom do; on others, load its driver",
        QUOTED(pmu));
  /* Only that machine's sysfs has the codes. */
  struct pmu *stand_in = arena_take(&names->arena, sizeof *stand_in);
  if (!stand_in) return REFUSED;
  *stand_in = (struct pmu){arena_copy(&names->arena, pmu.text, pmu.length), PMU_OTHER,
                           .system_wide = !slice_is(pmu, "msr"), .type = PMU_TYPE_UNKNOWN};
  encoding.attr.type = PMU_TYPE_UNKNOWN;
  encoding.pmu = stand_in;
  encoding.terms = arena_print(&names->arena, "%.*s/%.*s/", QUOTED(pmu), QUOTED(terms));
  return add_count(builder, usage, encoding, &(unsigned){0});
}

enum resolution sysfs_add_listed_elsewhere(struct builder *builder,
                                           const struct vendor_event *listed,
                                           const struct name_usage *usage) {
  struct encoding encoding = {0};
  char terms[VENDOR_NAME_SIZE];
  struct slice second = listed->pmu, pmu = slice_take(&second, ',');
  if (second.length)
    pmu = slice_of(arena_print(&builder->names->arena, "%.*s*_%.*s*", QUOTED(pmu), QUOTED(second)));
  terms_note_listed(builder, listed, &encoding);
  return add_elsewhere(builder, pmu, vendor_event_terms(listed, terms), encoding, usage);
}

static enum resolution resolve_missing_pmu(struct builder *builder, struct slice pmu,
                                           struct slice terms, const struct name_usage *usage) {
  static const char *const usual[] = {"power",   "uncore_", "cstate_", "cpu_",   "msr",
                                      "amd_",    "ibs_",    "arm",     "intel_", "ali_",
                                      "ampere_", "nvidia_", "hisi_"};
  /* An event may begin alike, as cpu_clk_unhalted.thread does. */
  if (!begins_with_any(pmu, usual, COUNT_OF(usual)) || slice_find(pmu, '.') || slice_find(pmu, ':'))
    return NOT_FOUND;
  set_kind(builder, TARE_KIND_SYSFS);
  return add_elsewhere(builder, pmu, terms, (struct encoding){0}, usage);
}

static bool is_vendors_only(struct names *names, struct slice name) {
  return vendor_table_owner(names, name) && !terms_has_alias(names, names->cores[0], name) &&
         !pmu_find_file(names, names->cores[0], "format", name);
}

/* Inside a core PMU's slashes, a generic name, a vendor's or a preset is counted on that type of
 * core. */
static bool is_name_for_core(struct builder *builder, struct slice terms) {
  struct perf_event_attr unused;
  if (slice_find(terms, '=')) return false;
  /* A definition such as `event INST_SPEC = cpu/inst_spec/` means the alias, not itself. */
  return generic_encode(terms, false, &unused) ||
         (!builder->depth && !architecture_alias(slice_of(""), terms, (char[32]){0}) &&
          (slice_find(terms, ':') ||
           presets_find_on_any_type(builder->names, LOOKUP_VALUE, terms) ||
           is_vendors_only(builder->names, terms)));
}

/* Returns the name among the terms, if there is one, and makes the others amend it. */
static struct slice take_name_for_core(struct builder *builder, struct slice terms,
                                       struct name_usage *usage) {
  struct slice rest = terms;
  while (rest.length) {
    struct slice before = slice_between(terms.text, rest.text), name = terms_take(&rest);
    slice_skip(&name, "event=");
    /* A generic event has no fields to amend, but sysfs's alias of the same name has. */
    bool is_amended_alias = (before.length || rest.length) &&
                            terms_has_alias(builder->names, builder->names->cores[0], name);
    if (is_amended_alias || !is_name_for_core(builder, name)) continue;
    usage->terms =
        terms_joined(builder->names, terms_joined(builder->names, before, rest), usage->terms);
    return name;
  }
  return rest;
}

/* A bit for each type of core that the name stands for. */
static unsigned core_types_named(const struct names *names, struct slice name) {
  unsigned types = 0, all = (1U << names->core_count) - 1;
  for (unsigned type = 0; type < names->core_count; type++)
    types |= (unsigned)slice_matches(slice_of(names->cores[type]->name), name) << type;
  return types ? types : slice_is(name, "cpu") || pmu_answers_to(names->cores[0], name) ? all : 0;
}

/* IBS is an event in itself. Elsewhere no terms would count whatever has the code 0. */
static enum resolution check_has_terms(struct builder *builder, struct slice pmu,
                                       struct slice terms) {
  set_kind(builder, TARE_KIND_SYSFS);
  if (terms.length || slice_begins(pmu, "ibs_")) return RESOLVED;
  return refuse_name(builder, "nothing is between its slashes. Write it like cpu/event=0x3c/");
}

static enum resolution resolve_on_cores(struct builder *builder, struct slice name,
                                        struct slice terms, const struct name_usage *outer) {
  struct names *names = builder->names;
  struct name_usage usage = *outer;
  unsigned types = core_types_named(names, name), parts = 0;
  if (!types) return NOT_FOUND;
  enum resolution result = check_has_terms(builder, name, terms);
  if (result != RESOLVED) return result;
  if (__builtin_popcount(types) == 1)
    usage.core_type = __builtin_ctz(types);
  else if (types + 1 != 1U << names->core_count)
    return refuse_name(builder, "it matches only some types of core. Name each, or write cpu");
  struct slice event = take_name_for_core(builder, terms, &usage);
  if (event.length) return builder->resolve(builder, event, usage);
  for (unsigned type = 0; type < names->core_count && result == RESOLVED; type++)
    if (usage_covers(&usage, type))
      result = add_on(builder, names->cores[type], terms, &usage, &parts);
  return result;
}

/* A glob passes over the PMUs that lack a term, as uncore_imc* does over the free-running ones. */
static enum resolution resolve_on_others(struct builder *builder, struct slice name,
                                         struct slice terms, const struct name_usage *usage) {
  struct names *names = builder->names;
  struct pmu *passed_over = NULL;
  unsigned parts = 0;
  for (size_t i = 0; pmus_find_all(names) && i < names->pmu_count; i++) {
    struct pmu *pmu = names->pmus[i];
    if (pmu->kind == PMU_CORE || !pmu_answers_to(pmu, name)) continue;
    if (check_has_terms(builder, name, terms) != RESOLVED) return REFUSED;
    if (slice_is_glob(name) && !terms_are_all_known(names, pmu, terms))
      passed_over = pmu;
    else if (add_on(builder, pmu, terms, usage, &parts) != RESOLVED)
      return REFUSED;
  }
  if (parts) return RESOLVED;
  return passed_over ? add_on(builder, passed_over, terms, usage, &parts) : NOT_FOUND;
}

enum resolution sysfs_resolve(struct builder *builder, struct slice name, struct slice terms,
                              const struct name_usage *usage) {
  if (!pmus_find_cores(builder->names)) return REFUSED;
  enum resolution result = resolve_on_cores(builder, name, terms, usage);
  if (result == NOT_FOUND) result = resolve_on_others(builder, name, terms, usage);
  return result == NOT_FOUND ? resolve_missing_pmu(builder, name, terms, usage) : result;
}

enum resolution sysfs_resolve_alias(struct builder *builder, struct slice alias,
                                    const struct name_usage *usage) {
  struct names *names = builder->names;
  enum resolution result = pmus_find_cores(names) ? NOT_FOUND : REFUSED;
  unsigned parts = 0;
  for (unsigned type = 0; type < names->core_count && result != REFUSED; type++)
    if (usage_covers(usage, type) && terms_has_alias(names, names->cores[type], alias))
      result = add_on(builder, names->cores[type], alias, usage, &parts);
  if (result == NOT_FOUND) pmus_find_all(names);
  const struct pmu *first = NULL;
  for (size_t i = 0; i < names->pmu_count && (first ? result == RESOLVED : result == NOT_FOUND);
       i++) {
    struct pmu *pmu = names->pmus[i];
    if (pmu->kind == PMU_CORE || !terms_has_alias(names, pmu, alias)) continue;
    if (first && !slice_equals(pmu_family(first), pmu_family(pmu)))
      return refuse_name(builder, "several PMUs have it. Write %.*s/%.*s/ or %.*s/%.*s/",
                         QUOTED(pmu_family(first)), QUOTED(alias), QUOTED(pmu_family(pmu)),
                         QUOTED(alias));
    first = pmu;
    result = add_on(builder, pmu, alias, usage, &parts);
  }
  if (result != NOT_FOUND) set_kind(builder, TARE_KIND_SYSFS);
  return result;
}
