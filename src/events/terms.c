#include "events/terms.h"

#include <errno.h>

#include "events/architectures.h"
#include "events/generic.h"
#include "events/presets.h"

/* One PMU's event, as its terms are applied. */
struct draft {
  struct builder *builder;
  struct pmu *pmu;
  struct encoding encoding;
  struct span parameter; /* a term that an alias leaves to the user */
};

static __u64 *field_of(struct perf_event_attr *attr, struct span name) {
  if (span_is(name, "config")) return &attr->config;
  if (span_is(name, "config1")) return &attr->config1;
  return span_is(name, "config2") ? &attr->config2 : NULL;
}

/* From "0-7,32-35". Zero if it is malformed. */
static uint64_t mask_of(struct span ranges) {
  uint64_t mask = 0, first, last;
  while (ranges.length) {
    struct span range = span_take(&ranges, ','), from = span_take(&range, '-');
    if (!span_to_integer(from, 10, &first) ||
        !span_to_integer(range.length ? range : from, 10, &last) || last > 63 || first > last)
      return 0;
    mask |= UINT64_MAX >> (63 - last) & UINT64_MAX << first;
  }
  return mask;
}

static enum resolution deposit(struct draft *draft, struct span term, uint64_t value,
                               const char *format) {
  struct span ranges = span_of(format);
  __u64 *field = field_of(&draft->encoding.attr, span_take(&ranges, ':'));
  uint64_t mask = mask_of(ranges), rest = value;
  if (!field || !mask)
    return refuse_here(draft->builder, -EOPNOTSUPP, "tare cannot set %.*s, which goes in %.40s",
                       QUOTED(term), format);
  *field &= ~mask;
  for (uint64_t bits = mask; bits; bits &= bits - 1, rest >>= 1)
    if (rest & 1) *field |= bits & -bits;
  if (!rest) return RESOLVED;
  int width = __builtin_popcountll(mask);
  return refuse_name(
      draft->builder, "%.*s=%#llx is too wide: the field has %d bit%s, and holds at most %#llx",
      QUOTED(term), (unsigned long long)value, width, width == 1 ? "" : "s", (1ULL << width) - 1);
}

static const char *find_format(struct draft *draft, struct span term, char text[PMU_FILE_SIZE]) {
  struct names *names = draft->builder->names;
  if (!draft->pmu->in_sysfs) return architecture_format(presets_vendor(names), term);
  const char *file = pmu_find_file(names, draft->pmu, "format", term);
  return file ? pmu_read(draft->pmu, "format", file, "", text) : NULL;
}

static enum resolution apply_terms(struct draft *draft, struct span terms, bool aliases);

/* AMD family 15h's power-pkg is an average in watts, which sysfs does not mark as a snapshot. */
static bool is_level(struct pmu *pmu, const char *file) {
  char text[PMU_FILE_SIZE];
  return pmu_read(pmu, "events", file, ".snapshot", text) ||
         (strcmp(pmu->name, "power") == 0 && strcmp(file, "power-pkg") == 0);
}

static enum resolution apply_alias(struct draft *draft, struct span alias) {
  struct names *names = draft->builder->names;
  char text[PMU_FILE_SIZE];
  const char *file = pmu_find_file(names, draft->pmu, "events", alias), *found = NULL;
  if (file && is_level(draft->pmu, file))
    return refuse_here(draft->builder, -EOPNOTSUPP,
                       "it is a level, not a count, so a difference of two readings means nothing. "
                       "Read it with `perf stat`");
  if (file && (found = pmu_read(draft->pmu, "events", file, ".scale", text))) {
    struct span scale = span_of(found);
    if (!span_take_real(&scale, &draft->encoding.scale))
      return refuse_here(draft->builder, -EOPNOTSUPP, "sysfs gives its scale as \"%.40s\"", found);
  }
  if (file && (found = pmu_read(draft->pmu, "events", file, ".unit", text)))
    draft->builder->event->unit = arena_copy(&names->arena, found, strlen(found));
  if (file) found = pmu_read(draft->pmu, "events", file, "", text);
  if (!draft->pmu->in_sysfs) found = architecture_alias(presets_vendor(names), alias, text);
  return found ? apply_terms(draft, span_of(arena_copy(&names->arena, found, strlen(found))), false)
               : NOT_FOUND;
}

static enum resolution refuse_term(struct draft *draft, struct span term, bool has_value) {
  struct names *names = draft->builder->names;
  const char *pmu = draft->pmu->name, *known = "";
  bool exists_elsewhere =
      has_value ? draft->pmu->kind == PMU_CORE && architecture_format(span_of(""), term)
                : terms_alias_is_known(term);
  if (!draft->pmu->in_sysfs && !has_value && !names->absent_cpu)
    return refuse_here(draft->builder, -ENOENT,
                       "this machine has no hardware counters. Software events such as task-clock "
                       "still work; see `tare doctor`");
  const struct builder *builder = draft->builder;
  if (exists_elsewhere ||
      (builder->depth && !builder->within[builder->depth - 1]->section->is_users))
    return refuse_here(
        draft->builder, -ENOENT,
        "this machine's %s PMU has no \"%.*s\". `tare list` shows what can be counted here", pmu,
        QUOTED(term));
  const struct pmu_folder *folder = pmu_list(names, draft->pmu, has_value ? "format" : "events");
  for (size_t i = 0; i < folder->count && strlen(known) < 200; i++)
    if (!strchr(folder->files[i], '.'))
      known = arena_print(&names->arena, "%s%s%s", known, *known ? ", " : ". It has ",
                          folder->files[i]);
  return refuse_name(draft->builder, "the %s PMU has no %s \"%.*s\"%s", pmu,
                     has_value ? "term" : "event", QUOTED(term), known);
}

static enum resolution apply_term(struct draft *draft, struct span text, bool aliases) {
  bool has_value = span_find(text, '=');
  struct span term = span_take(&text, '=');
  uint64_t value = 1;
  text = span_trim(text);
  if (has_value && span_is(term, "name")) return RESOLVED; /* perf's label for its output */
  if (!aliases && span_is(text, "?")) return draft->parameter = term, RESOLVED;
  if (span_equals(term, draft->parameter)) draft->parameter.length = 0;
  if (has_value && !span_to_integer(text, 10, &value))
    return refuse_name(
        draft->builder,
        "the value of %.*s is \"%.*s\". Give a decimal or 0x number of at most 64 bits",
        QUOTED(term), QUOTED(text));
  __u64 *field = has_value ? field_of(&draft->encoding.attr, term) : NULL;
  if (field) return *field = value, RESOLVED;
  if (has_value && span_is(term, "period")) return RESOLVED; /* it matters only to a sampler */
  char buffer[PMU_FILE_SIZE];
  const char *format = find_format(draft, term, buffer);
  if (format) return deposit(draft, term, value, format);
  enum resolution result = aliases && !has_value ? apply_alias(draft, term) : NOT_FOUND;
  struct perf_event_attr raw;
  if (result == NOT_FOUND && !has_value && generic_encode_raw(term, &raw))
    return draft->encoding.attr.config = raw.config, RESOLVED;
  return result == NOT_FOUND ? refuse_term(draft, term, has_value) : result;
}

static enum resolution apply_terms(struct draft *draft, struct span terms, bool aliases) {
  enum resolution result = RESOLVED;
  while (terms.length && result == RESOLVED) {
    struct span term = span_take(&terms, ',');
    if (term.length) result = apply_term(draft, term, aliases);
  }
  return result;
}

static enum resolution add_on(struct builder *builder, struct pmu *pmu, struct span terms,
                              const struct usage *usage, unsigned *parts) {
  struct names *names = builder->names;
  if (pmu->kind != PMU_CORE && !pmu_load(names, pmu))
    return refuse_here(builder, -ENOENT, "sysfs gives no type for the %s PMU", pmu->name);
  struct draft draft = {builder, pmu, .encoding = {.pmu = pmu}};
  draft.encoding.attr.type = pmu->kind == PMU_CORE ? core_raw_type(names, pmu) : pmu->type;
  if (pmu->type == PERF_TYPE_SOFTWARE) draft.encoding.pmu = &pmu_software;
  if (pmu->type == PERF_TYPE_TRACEPOINT) draft.encoding.pmu = &pmu_tracepoint;
  if (apply_terms(&draft, terms, true) != RESOLVED) return REFUSED;
  if (draft.parameter.length)
    return refuse_name(builder, "it needs a value for %.*s. Add that to its terms",
                       QUOTED(draft.parameter));
  if (builder->depth && terms_check_implemented(builder, &draft.encoding) != RESOLVED)
    return REFUSED;
  return add_count(builder, usage, draft.encoding, parts);
}

static bool begins_with_any(struct span name, const char *const *prefixes, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (span_begins(name, prefixes[i])) return true;
  return false;
}

bool terms_alias_is_known(struct span alias) {
  static const char *const aliases[] = {"energy-pkg",
                                        "energy-ram",
                                        "energy-cores",
                                        "energy-core",
                                        "energy-gpu",
                                        "energy-psys",
                                        "mem-loads",
                                        "mem-stores",
                                        "topdown-heavy-ops",
                                        "topdown-br-mispredict",
                                        "topdown-fetch-lat",
                                        "topdown-mem-bound",
                                        "tsc",
                                        "aperf",
                                        "mperf",
                                        "smi"};
  char unused[32];
  for (size_t i = 0; i < COUNT_OF(aliases); i++)
    if (span_spells(alias, span_of(aliases[i]), "-_")) return true;
  return architecture_alias(span_of(""), alias, unused);
}

static enum resolution resolve_missing_pmu(struct builder *builder, struct span pmu,
                                           struct span terms, const struct usage *usage) {
  static const char *const usual[] = {"power", "uncore_", "cstate_", "cpu_",  "msr",
                                      "amd_",  "ibs_",    "arm",     "intel_"};
  struct names *names = builder->names;
  if (!begins_with_any(pmu, usual, COUNT_OF(usual)))
    return refuse_name(builder, "unknown PMU \"%.*s\". `tare doctor` lists this machine's",
                       QUOTED(pmu));
  if (!names->absent_cpu || span_begins(pmu, "cpu_"))
    return refuse_here(
        builder, -ENOENT,
        "this machine has no %.*s PMU. Virtual machines seldom do; on others, load its driver",
        QUOTED(pmu));
  /* Only that machine's sysfs has the codes. */
  struct pmu *stand_in = arena_take(&names->arena, sizeof *stand_in);
  if (!stand_in) return REFUSED;
  *stand_in = (struct pmu){arena_copy(&names->arena, pmu.text, pmu.length), PMU_OTHER,
                           .system_wide = !span_is(pmu, "msr"), .type = PMU_TYPE_UNKNOWN};
  struct encoding encoding = {
      .attr.type = PMU_TYPE_UNKNOWN,
      .pmu = stand_in,
      .terms = arena_print(&names->arena, "%.*s/%.*s/", QUOTED(pmu), QUOTED(terms))};
  return add_count(builder, usage, encoding, &(unsigned){0});
}

/* Inside a core PMU's slashes, a generic name or a preset is counted on that type of core. */
static bool is_name_for_core(struct builder *builder, struct span terms) {
  struct perf_event_attr unused;
  if (span_find(terms, '=') || span_find(terms, ',')) return false;
  /* A definition such as `event INST_SPEC = cpu/inst_spec/` means the alias, not itself. */
  return generic_encode(terms, false, &unused) ||
         (!builder->depth && !architecture_alias(span_of(""), terms, (char[32]){0}) &&
          (span_find(terms, ':') || presets_find_on_any_type(builder->names, LOOKUP_VALUE, terms)));
}

static enum resolution resolve_on_cores(struct builder *builder, struct span name,
                                        struct span terms, const struct usage *outer) {
  struct names *names = builder->names;
  struct usage usage = *outer;
  unsigned type = 0, parts = 0;
  while (type < names->core_count && !span_is(name, names->cores[type]->name)) type++;
  if (type == names->core_count && !span_is(name, "cpu") && !pmu_answers_to(names->cores[0], name))
    return NOT_FOUND;
  if (type < names->core_count) usage.core_type = (int)type;
  if (is_name_for_core(builder, terms)) return resolve_text(builder, terms, usage);
  enum resolution result = RESOLVED;
  for (type = 0; type < names->core_count && result == RESOLVED; type++)
    if (usage_covers(&usage, type))
      result = add_on(builder, names->cores[type], terms, &usage, &parts);
  return result;
}

enum resolution terms_resolve(struct builder *builder, struct span name, struct span terms,
                              const struct usage *usage) {
  struct names *names = builder->names;
  if (!pmus_find_cores(names)) return REFUSED;
  /* IBS is an event in itself. Elsewhere no terms would count whatever has the code 0. */
  if (!terms.length && !span_begins(name, "ibs_"))
    return refuse_name(builder, "nothing is between its slashes. Write it like cpu/event=0x3c/");
  set_kind(builder, TARE_KIND_SYSFS);
  enum resolution result = resolve_on_cores(builder, name, terms, usage);
  unsigned parts = 0;
  if (result != NOT_FOUND) return result;
  for (size_t i = 0; pmus_find_all(names) && i < names->pmu_count && result != REFUSED; i++)
    if (names->pmus[i]->kind != PMU_CORE && pmu_answers_to(names->pmus[i], name))
      result = add_on(builder, names->pmus[i], terms, usage, &parts);
  return result == NOT_FOUND ? resolve_missing_pmu(builder, name, terms, usage) : result;
}

static bool has_alias(struct names *names, struct pmu *pmu, struct span alias) {
  char unused[32];
  if (pmu->in_sysfs) return pmu_find_file(names, pmu, "events", alias);
  return names->absent_cpu && architecture_alias(presets_vendor(names), alias, unused);
}

enum resolution terms_resolve_alias(struct builder *builder, struct span alias,
                                    const struct usage *usage) {
  struct names *names = builder->names;
  enum resolution result = pmus_find_cores(names) ? NOT_FOUND : REFUSED;
  unsigned parts = 0;
  for (unsigned type = 0; type < names->core_count && result != REFUSED; type++)
    if (usage_covers(usage, type) && has_alias(names, names->cores[type], alias))
      result = add_on(builder, names->cores[type], alias, usage, &parts);
  if (result == NOT_FOUND) pmus_find_all(names);
  const struct pmu *first = NULL;
  for (size_t i = 0; i < names->pmu_count && (first ? result == RESOLVED : result == NOT_FOUND);
       i++) {
    struct pmu *pmu = names->pmus[i];
    if (pmu->kind == PMU_CORE || !has_alias(names, pmu, alias)) continue;
    if (first && !span_equals(pmu_family(first), pmu_family(pmu)))
      return refuse_name(builder, "several PMUs have it. Write %.*s/%.*s/ or %.*s/%.*s/",
                         QUOTED(pmu_family(first)), QUOTED(alias), QUOTED(pmu_family(pmu)),
                         QUOTED(alias));
    first = pmu;
    result = add_on(builder, pmu, alias, usage, &parts);
  }
  if (result != NOT_FOUND) set_kind(builder, TARE_KIND_SYSFS);
  return result;
}

void terms_classify(struct names *names, struct encoding *encoding) {
  enum { FIRST_METRIC = 0x8000, LAST_METRIC = 0x8700 };
  uint64_t config = encoding->attr.config;
  struct pmu *core = names->cores[encoding->pmu->core_type];
  /* Other vendors use these numbers for ordinary events. */
  if (config == TOPDOWN_SLOTS ||
      (config >= FIRST_METRIC && config <= LAST_METRIC && !(config & 0xff)))
    encoding->is_topdown = has_alias(names, core, span_of("slots"));
  if (architecture_needs_pebs(config))
    encoding->precise_only |= core->in_sysfs
                                  ? pmu_find_file(names, core, "format", span_of("ldlat")) != NULL
                                  : span_is(presets_vendor(names), "GenuineIntel");
}

enum resolution terms_check_implemented(struct builder *builder, const struct encoding *encoding) {
  if (encoding->pmu->kind != PMU_CORE || !span_begins(span_of(encoding->pmu->name), "armv"))
    return RESOLVED;
  const char *alias = architecture_arm_alias(encoding->attr.config);
  if (!alias ||
      has_alias(builder->names, builder->names->cores[encoding->pmu->core_type], span_of(alias)))
    return RESOLVED;
  return refuse_here(
      builder, -ENOENT,
      "this machine's %s PMU has no \"%s\". `tare list` shows what can be counted here",
      encoding->pmu->name, alias);
}
