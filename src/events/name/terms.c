#include "events/name/terms.h"

#include <errno.h>

#include "events/tables/architectures.h"
#include "events/tables/generic.h"
#include "events/tables/preset_chain.h"
#include "events/tables/vendor_events.h"

/* One PMU's event, as its terms are applied. */
struct draft {
  struct builder *builder;
  struct pmu *pmu; /* NULL for an event with no fields, such as a generic one */
  struct encoding encoding;
  struct slice parameter; /* a term that an alias leaves to the user */
  bool is_vendors;        /* the terms in hand are from the vendor's list */
};

static __u64 *field_of(struct perf_event_attr *attr, struct slice name) {
  if (slice_is(name, "config")) return &attr->config;
  if (slice_is(name, "config1")) return &attr->config1;
  return slice_is(name, "config2") ? &attr->config2 : NULL;
}

/* From "0-7,32-35". Zero if it is malformed. */
static uint64_t mask_of(struct slice ranges) {
  uint64_t mask = 0, first, last;
  while (ranges.length) {
    struct slice range = slice_take(&ranges, ','), from = slice_take(&range, '-');
    if (!slice_to_integer(from, 10, &first) ||
        !slice_to_integer(range.length ? range : from, 10, &last) || last > 63 || first > last)
      return 0;
    mask |= UINT64_MAX >> (63 - last) & UINT64_MAX << first;
  }
  return mask;
}

static enum resolution deposit(struct draft *draft, struct slice term, uint64_t value,
                               const char *format) {
  struct slice ranges = slice_of(format);
  __u64 *field = field_of(&draft->encoding.attr, slice_take(&ranges, ':'));
  uint64_t mask = mask_of(ranges), rest = value;
  if (!field || !mask)
    return refuse_here(draft->builder, -EOPNOTSUPP, "tare cannot set %.*s, which goes in %.40s",
                       QUOTED(term), format);
  *field &= ~mask;
  for (uint64_t bits = mask; bits; bits &= bits - 1, rest >>= 1)
    if (rest & 1) *field |= bits & -bits;
  if (!rest) return RESOLVED;
  int width = __builtin_popcountll(mask);
  if (draft->is_vendors)
    return refuse_here(draft->builder, -EOPNOTSUPP,
                       "it needs a wider %.*s than the %d bits of this machine's %s PMU. A newer "
                       "kernel or hypervisor may have that",
                       QUOTED(term), width, draft->pmu->name);
  return refuse_name(
      draft->builder, "%.*s=%#llx is too wide: the field has %d bit%s, and holds at most %#llx",
      QUOTED(term), (unsigned long long)value, width, width == 1 ? "" : "s", (1ULL << width) - 1);
}

static const char *find_format(struct draft *draft, struct slice term) {
  struct names *names = draft->builder->names;
  if (!draft->pmu) return NULL;
  if (draft->pmu->in_sysfs) return pmu_bits_of(names, draft->pmu, term);
  const struct vendor_list *list = vendor_list_for(names, draft->pmu->core_type);
  return architecture_format(presets_vendor(names), term,
                             list && list->traits & LIST_HAS_LONG_UMASK);
}

static enum resolution apply_terms(struct draft *draft, struct slice terms, bool aliases);

/* AMD family 15h's power-pkg is an average in watts, which sysfs does not mark as a snapshot. */
static bool is_level(struct pmu *pmu, const char *file) {
  char text[PMU_FILE_SIZE];
  return pmu_read(pmu, "events", file, ".snapshot", text) ||
         (strcmp(pmu->name, "power") == 0 && strcmp(file, "power-pkg") == 0);
}

void terms_note_listed(struct builder *builder, const struct vendor_event *listed,
                       struct encoding *encoding) {
  struct slice unit = listed->scale;
  if (slice_take_real(&unit, &encoding->scale))
    builder->event->unit = arena_copy(&builder->names->arena, unit.text, unit.length);
  encoding->listed = keep_listed(builder, listed);
}

static enum resolution apply_listed(struct draft *draft, const struct vendor_event *listed) {
  char terms[VENDOR_NAME_SIZE];
  terms_note_listed(draft->builder, listed, &draft->encoding);
  draft->is_vendors = true;
  enum resolution result = apply_terms(draft, vendor_event_terms(listed, terms), false);
  draft->is_vendors = false;
  return result;
}

static enum resolution apply_sysfs_alias(struct draft *draft, struct slice alias) {
  struct names *names = draft->builder->names;
  char text[PMU_FILE_SIZE];
  const char *file = pmu_find_file(names, draft->pmu, "events", alias), *found = NULL;
  if (file && is_level(draft->pmu, file))
    return refuse_here(draft->builder, -EOPNOTSUPP,
                       "it is a level, not a count, so a difference of two readings means nothing. "
                       "Read it with `perf stat`");
  if (file && (found = pmu_read(draft->pmu, "events", file, ".scale", text))) {
    struct slice scale = slice_of(found);
    if (!slice_take_real(&scale, &draft->encoding.scale))
      return refuse_here(draft->builder, -EOPNOTSUPP, "sysfs gives its scale as \"%.40s\"", found);
  }
  if (file && (found = pmu_read(draft->pmu, "events", file, ".unit", text)))
    draft->builder->event->unit = arena_copy(&names->arena, found, strlen(found));
  if (file) found = pmu_read(draft->pmu, "events", file, "", text);
  if (!draft->pmu->in_sysfs) found = architecture_alias(presets_vendor(names), alias, text);
  return found
             ? apply_terms(draft, slice_of(arena_copy(&names->arena, found, strlen(found))), false)
             : NOT_FOUND;
}

/* Arm's aliases are also in the lists, which know their errata. */
static enum resolution apply_alias(struct draft *draft, struct slice alias) {
  enum resolution result = apply_sysfs_alias(draft, alias);
  struct vendor_event listed;
  bool may_be_arm = !draft->pmu->in_sysfs || slice_begins(slice_of(draft->pmu->name), "armv");
  if (result == REFUSED || (result == RESOLVED && !may_be_arm) ||
      !vendor_find_on_pmu(draft->builder->names, draft->pmu, alias, &listed))
    return result;
  if (result == NOT_FOUND) return apply_listed(draft, &listed);
  terms_note_listed(draft->builder, &listed, &draft->encoding);
  return RESOLVED;
}

/* Terms that name a row, divide its count, or matter only to a sampler. */
static bool leaves_count_alone(struct slice term) {
  return slice_lists(slice_of("name,metric-id,percore,period"), term);
}

/* perf's own terms that would change what is measured. NULL for any other. */
static const char *cause_of_refusing(struct slice term) {
  if (slice_lists(slice_of("freq,branch_type,time,call-graph,stack-size,max-stack,nr,overwrite,"
                           "no-overwrite,aux-output,aux-action,aux-sample-size,ratio-to-prev"),
                  term) ||
      slice_begins(term, "@"))
    return "is for `perf record`. Leave it out; `tare record` has options for sampling";
  if (slice_lists(slice_of("inherit,no-inherit,cpu"), term))
    return "gives one event a scope of its own. Choose it for all, as with `tare stat -i` or -C";
  return slice_is(term, "config3") ? "sets a field that tare cannot set. Leave it out" : NULL;
}

struct slice terms_take(struct slice *terms) {
  const char *end = terms->text;
  for (bool quoted = false; end < slice_end(*terms) && (quoted || *end != ','); end++)
    quoted ^= *end == '\'';
  struct slice term = slice_between(terms->text, end);
  *terms = slice_between(end + (end < slice_end(*terms)), slice_end(*terms));
  return slice_trim(term);
}

static enum resolution refuse_term(struct draft *draft, struct slice term, bool has_value) {
  struct names *names = draft->builder->names;
  const char *cause = cause_of_refusing(term);
  if (cause) return refuse_name(draft->builder, "perf's term %.*s %s", QUOTED(term), cause);
  if (!draft->pmu)
    return refuse_name(draft->builder,
                       "it has no term \"%.*s\", as the kernel chooses its encoding. Name the "
                       "vendor's event, or write cpu/event=...,%.*s=.../",
                       QUOTED(term), QUOTED(term));
  const char *pmu = draft->pmu->name, *known = "";
  bool exists_elsewhere =
      has_value ? draft->pmu->kind == PMU_CORE && architecture_format(slice_of(""), term, true)
                : terms_alias_is_known(term) || vendor_table_owner(names, term);
  if (!draft->pmu->in_sysfs && !has_value && !names->absent_cpu)
    return refuse_here(draft->builder, -ENOENT,
                       "this machine has no hardware counters. Software events such as task-clock "
                       "still work; see `tare doctor`");
  const struct builder *builder = draft->builder;
  if (exists_elsewhere || draft->is_vendors ||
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

static enum resolution apply_term(struct draft *draft, struct slice text, bool aliases) {
  bool has_value = slice_find(text, '=');
  struct slice term = slice_take(&text, '=');
  uint64_t value = 1;
  text = slice_trim(text);
  if (leaves_count_alone(term)) return RESOLVED;
  if (!aliases && slice_is(text, "?")) return draft->parameter = term, RESOLVED;
  if (slice_equals(term, draft->parameter)) draft->parameter.length = 0;
  bool is_number = !has_value || slice_to_integer(text, 10, &value);
  if (!is_number && cause_of_refusing(term)) return refuse_term(draft, term, has_value);
  if (!is_number && aliases && slice_is(term, "event")) { /* perf's event=ALIAS */
    enum resolution result = apply_alias(draft, text);
    if (result != NOT_FOUND) return result;
  }
  if (!is_number)
    return refuse_name(
        draft->builder,
        "the value of %.*s is \"%.*s\". Give a decimal or 0x number of at most 64 bits",
        QUOTED(term), QUOTED(text));
  __u64 *field = has_value ? field_of(&draft->encoding.attr, term) : NULL;
  if (field) return *field = value, RESOLVED;
  const char *format = find_format(draft, term);
  if (format) return deposit(draft, term, value, format);
  enum resolution result = aliases && !has_value ? apply_alias(draft, term) : NOT_FOUND;
  struct perf_event_attr raw;
  if (result == NOT_FOUND && !has_value && generic_encode_raw(term, &raw))
    return draft->encoding.attr.config = raw.config, RESOLVED;
  return result == NOT_FOUND ? refuse_term(draft, term, has_value) : result;
}

static enum resolution apply_terms(struct draft *draft, struct slice terms, bool aliases) {
  enum resolution result = RESOLVED;
  while (terms.length && result == RESOLVED) {
    struct slice term = terms_take(&terms);
    if (term.length) result = apply_term(draft, term, aliases);
  }
  return result;
}

struct slice terms_joined(struct names *names, struct slice first, struct slice second) {
  if (!first.length || !second.length) return first.length ? first : second;
  return slice_of(arena_print(&names->arena, "%.*s,%.*s", (int)first.length, first.text,
                              (int)second.length, second.text));
}

static struct pmu *pmu_with_fields(struct names *names, const struct encoding *encoding) {
  if (generic_is_hardware(&encoding->attr)) return NULL;
  if (encoding->pmu->kind == PMU_CORE) return names->cores[encoding->pmu->core_type];
  for (size_t i = 0; i < names->pmu_count; i++)
    if (names->pmus[i] == encoding->pmu) return names->pmus[i];
  return NULL;
}

enum resolution terms_amend(struct builder *builder, struct slice terms,
                            struct encoding *encoding) {
  const struct perf_event_attr *named = &encoding->attr;
  struct draft draft = {builder, pmu_with_fields(builder->names, encoding), .encoding = *encoding};
  unsigned depth = builder->depth;
  builder->depth = 0; /* a fault lies in the user's text, and not in a definition */
  enum resolution result = apply_terms(&draft, terms, false);
  builder->depth = depth;
  if (result != RESOLVED || attr_counts_alike(&draft.encoding.attr, named)) return result;
  if (encoding->pmu->kind == PMU_WALL_CLOCK || encoding->terms ||
      (generic_is_hardware(named) && builder->names->is_hybrid))
    return refuse_name(builder, "terms cannot change its encoding. Write it as PMU/config=.../");
  *encoding = draft.encoding;
  encoding->is_amended = true;
  encoding->known_work = 0;
  return RESOLVED;
}

static enum resolution begin_draft(struct builder *builder, struct pmu *pmu, struct draft *draft) {
  struct names *names = builder->names;
  *draft = (struct draft){builder, pmu, .encoding = {.pmu = pmu}};
  if (pmu->kind != PMU_CORE && !pmu_load(names, pmu))
    return refuse_here(builder, -ENOENT, "sysfs gives no type for the %s PMU", pmu->name);
  draft->encoding.attr.type = pmu->kind == PMU_CORE ? core_raw_type(names, pmu) : pmu->type;
  if (pmu->type == PERF_TYPE_SOFTWARE) draft->encoding.pmu = &pmu_software;
  if (pmu->type == PERF_TYPE_TRACEPOINT) draft->encoding.pmu = &pmu_tracepoint;
  return RESOLVED;
}

enum resolution terms_encode(struct builder *builder, struct pmu *pmu, struct slice terms,
                             struct encoding *encoding) {
  struct draft draft;
  if (begin_draft(builder, pmu, &draft) != RESOLVED || apply_terms(&draft, terms, true) != RESOLVED)
    return REFUSED;
  *encoding = draft.encoding;
  if (!draft.parameter.length) return RESOLVED;
  return refuse_name(builder, "it needs a value for %.*s. Add that to its terms",
                     QUOTED(draft.parameter));
}

enum resolution terms_encode_listed(struct builder *builder, struct pmu *pmu,
                                    const struct vendor_event *listed, struct encoding *encoding) {
  struct draft draft;
  if (begin_draft(builder, pmu, &draft) != RESOLVED || apply_listed(&draft, listed) != RESOLVED)
    return REFUSED;
  *encoding = draft.encoding;
  return RESOLVED;
}

bool terms_alias_is_known(struct slice alias) {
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
    if (slice_spells(alias, slice_of(aliases[i]), "-_")) return true;
  return architecture_alias(slice_of(""), alias, unused);
}

bool terms_has_alias(struct names *names, struct pmu *pmu, struct slice alias) {
  char unused[32];
  if (pmu->in_sysfs) return pmu_find_file(names, pmu, "events", alias);
  return names->absent_cpu && architecture_alias(presets_vendor(names), alias, unused);
}

bool terms_are_all_known(struct names *names, struct pmu *pmu, struct slice terms) {
  while (terms.length) {
    struct slice text = terms_take(&terms), term = slice_take(&text, '=');
    if (term.length && !leaves_count_alone(term) && !slice_begins(term, "config") &&
        !pmu_find_file(names, pmu, "format", term) && !pmu_find_file(names, pmu, "events", term) &&
        !vendor_find_on_pmu(names, pmu, term, &(struct vendor_event){0}))
      return false;
  }
  return true;
}
