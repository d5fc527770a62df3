#include "events/name/libpfm.h"

#include <errno.h>
#include <stdio.h>

#include "events/name/counts.h"
#include "events/name/libpfm_spelling.h"
#include "events/name/terms.h"
#include "events/tables/cores.h"
#include "events/tables/cpu_choice.h"
#include "events/tables/generic.h"
#include "events/tables/preset_chain.h"
#include "support/text.h"

enum { NAME_SIZE = 1024 };
/* User, kernel, interrupt and enable, which are the kernel's to set. */
#define X86_CONTROL_BITS UINT64_C(0x530000)

static const struct libpfm *enter(const struct names *names) {
  return libpfm_enter(names_chosen_cpu(names) != NULL);
}

/* The order of a search. The architecture's table has names in common with the model's, and gives
 * some of them another meaning. */
enum rank { RANK_MODEL, RANK_ARCHITECTURE, RANK_OTHER, RANK_COUNT };

static enum rank rank_of(const struct libpfm_pmu *pmu) {
  if (pmu->type != LIBPFM_CORE_PMU) return RANK_OTHER;
  return pmu->flags.is_architectural ? RANK_ARCHITECTURE : RANK_MODEL;
}

static bool is_small_core(const struct libpfm_pmu *pmu) {
  return strstr(pmu->name, "_grt") || strstr(pmu->name, "_cmt") || strstr(pmu->name, "_skt");
}

/* libpfm4 goes by the model, and so finds the small cores even where they are switched off. */
static bool is_switched_off(struct names *names, const struct libpfm *pfm,
                            const struct libpfm_pmu *pmu) {
  if (!is_small_core(pmu) || !pmus_find_cores(names) || names->is_hybrid) return false;
  for (const struct libpfm_pmu *other = pfm->pmus; other < pfm->pmus + pfm->pmu_count; other++)
    if (other->flags.is_present && rank_of(other) == RANK_MODEL && !is_small_core(other))
      return true;
  return false;
}

/* Whether a PMU is the CPU's. A chosen CPU has the one that libpfm4 would detect there: the one
 * that its list names, or else one that its section has as an alias. */
static bool belongs(struct names *names, const struct libpfm *pfm, const struct libpfm_pmu *pmu) {
  if (!names_chosen_cpu(names) || pmu->type != LIBPFM_CORE_PMU)
    return pmu->flags.is_present && !names->absent_cpu && !is_switched_off(names, pfm, pmu);
  for (unsigned type = 0; pmus_find_cores(names) && type < names->core_count; type++) {
    const struct chain *chain = presets_chain(names, type);
    const struct vendor_list *list = cpu_list(&chain->cpu, names->cores[type]);
    if (list && (strcmp(list->libpfm, pmu->name) == 0 || slice_is(chain->cpu.name, pmu->name)))
      return true;
    for (unsigned i = 0; !list && i < chain->count; i++) {
      const struct section *section = chain->sections[i];
      bool own =
          section == chain->model || (type > 0 && i && chain->sections[i - 1] == chain->model);
      if (own && slice_lists(section->heading[STATEMENT_ALIASES], slice_of(pmu->name))) return true;
    }
  }
  return false;
}

/* libpfm4 detects one of an Arm chip's core types, and may not say which. */
static const struct pmu *core_for(struct names *names, const struct libpfm_pmu *pmu,
                                  uint32_t type) {
  if (!names->is_hybrid) return names->cores[0];
  for (unsigned i = 0; i < names->core_count; i++) {
    const struct pmu *core = names->cores[i];
    if (slice_begins(slice_of(core->name), "cpu_")
            ? strcmp(core->name, is_small_core(pmu) ? "cpu_atom" : "cpu_core") == 0
            : core->type == type)
      return core;
  }
  return NULL;
}

static const struct pmu *uncore_for(struct names *names, uint32_t type) {
  for (size_t i = 0; pmus_find_all(names) && i < names->pmu_count; i++)
    if (pmu_load(names, names->pmus[i]) && names->pmus[i]->type == type) return names->pmus[i];
  return NULL;
}

/* Whether two PMUs differ only in their numbers, as a socket's memory channels do. */
static bool are_like_units(const struct libpfm_pmu *first, const struct libpfm_pmu *second) {
  for (const char *a = first->name, *b = second->name;; a++, b++) {
    while (text_is_digit(*a)) a++;
    while (text_is_digit(*b)) b++;
    if (*a != *b || !*a) return *a == *b;
  }
}

struct libpfm_search {
  struct builder *builder;
  const struct name_usage *usage;
  struct slice prefix, event;
  char dotted[VENDOR_NAME_SIZE];  /* as the vendor would write the event */
  unsigned parts, core_types;     /* a bit for each type that has the event */
  const struct libpfm_pmu *owner; /* the last PMU that had it */
  int fault;                      /* from a PMU that has the event, but not as it is written */
};

static const struct vendor_list *list_for(const struct libpfm_pmu *pmu) {
  const struct vendor_match *match;
  for (size_t i = 0; (match = vendor_match_at(i)); i++)
    if (strcmp(vendor_list_of(match)->libpfm, pmu->name) == 0) return vendor_list_of(match);
  return NULL;
}

/* Where libpfm4's table is a copy of Intel's list, another code is a slip. Its older tables give
 * some names a meaning of their own, so there only a code with no event number is replaced. */
static bool find_right_code(const struct libpfm_search *search, uint16_t code,
                            struct vendor_event *listed) {
  struct names *names = search->builder->names;
  const struct vendor_list *list = list_for(search->owner);
  struct slice name = slice_of(search->dotted);
  bool has_number = code & UINT8_MAX;
  if (!list || (has_number && !(list->traits & LIST_CORRECTS_LIBPFM))) return false;
  if (vendor_table_find(names, list, name, listed)) return true;
  /* Intel has dropped some names since the copy was made. A later list has the missing number. */
  return !has_number && vendor_table_find(names, vendor_table_owner(names, name), name, listed) &&
         (vendor_event_x86_code(listed) & ~UINT8_MAX) == code;
}

static enum resolution correct(const struct libpfm_search *search, struct encoding *encoding) {
  uint16_t code = (uint16_t)encoding->attr.config;
  struct vendor_event listed;
  char terms[VENDOR_NAME_SIZE];
  if (!find_right_code(search, code, &listed) || vendor_event_x86_code(&listed) == code)
    return RESOLVED;
  encoding->attr.config -= code;
  return terms_amend(search->builder, vendor_event_terms(&listed, terms), encoding);
}

static enum resolution add_on_core(struct libpfm_search *search, const struct name_usage *usage,
                                   struct encoding encoding) {
  unsigned type = encoding.pmu->core_type;
  if (!usage_covers(usage, type) || search->core_types >> type & 1) return NOT_FOUND;
  search->core_types |= 1U << type;
  encoding.attr.type = core_raw_type(search->builder->names, encoding.pmu);
#if defined(__x86_64__) || defined(__i386__)
  encoding.attr.config &= ~X86_CONTROL_BITS;
#endif
  if (correct(search, &encoding) != RESOLVED ||
      check_implemented(search->builder, &encoding) != RESOLVED)
    return REFUSED;
  return add_count(search->builder, usage, encoding, &search->parts);
}

static enum resolution add_on_every_core(struct libpfm_search *search,
                                         const struct name_usage *usage, struct encoding encoding) {
  const struct names *names = search->builder->names;
  enum resolution result = NOT_FOUND;
  for (unsigned type = 0; type < names->core_count && result != REFUSED; type++) {
    encoding.pmu = names->cores[type];
    enum resolution outcome = add_on_core(search, usage, encoding);
    if (outcome != NOT_FOUND) result = outcome;
  }
  return result;
}

static enum resolution add_found(struct libpfm_search *search, const struct name_usage *usage,
                                 const struct libpfm_pmu *pmu, struct perf_event_attr attr) {
  struct builder *builder = search->builder;
  struct encoding encoding = {.attr = attr};
  if (generic_is_hardware(&attr) || attr.type == PERF_TYPE_SOFTWARE)
    return add_generic(builder, usage, &attr);
  if (rank_of(pmu) == RANK_ARCHITECTURE) return add_on_every_core(search, usage, encoding);
  encoding.pmu = pmu->type == LIBPFM_UNCORE_PMU || attr.type == PERF_TYPE_TRACEPOINT
                     ? uncore_for(builder->names, attr.type)
                     : core_for(builder->names, pmu, attr.type);
  if (!encoding.pmu || (pmu->type == LIBPFM_UNCORE_PMU && encoding.pmu->kind == PMU_CORE))
    return refuse_here(builder, -ENOENT, "this kernel has no PMU that answers to libpfm4's %s",
                       pmu->name);
  return encoding.pmu->kind == PMU_CORE ? add_on_core(search, usage, encoding)
                                        : add_count(builder, usage, encoding, &search->parts);
}

static enum resolution try_pmu(const struct libpfm *pfm, struct libpfm_search *search,
                               const struct libpfm_pmu *pmu) {
  struct perf_event_attr attr;
  struct modifiers own = {0};
  int code = libpfm_encode(pfm, pmu, search->event, &own, &attr, search->dotted);
  if (code != LIBPFM_NOT_FOUND && !search->fault) search->fault = code;
  if (code) return NOT_FOUND;
  struct name_usage usage = *search->usage;
  usage.modifiers = modifiers_within(own, usage.modifiers);
  search->owner = pmu;
  set_kind(search->builder, TARE_KIND_LIBPFM);
  return add_found(search, &usage, pmu, attr);
}

/* Without a prefix, each core type that has the event counts it, or each of the like units. */
static enum resolution search_rank(const struct libpfm *pfm, struct libpfm_search *search,
                                   enum rank rank) {
  struct builder *builder = search->builder;
  enum resolution result = NOT_FOUND;
  for (size_t i = 0; i < pfm->pmu_count && result != REFUSED; i++) {
    const struct libpfm_pmu *pmu = &pfm->pmus[i];
    if (rank_of(pmu) != rank || (search->prefix.length && !slice_is(search->prefix, pmu->name)) ||
        (rank == RANK_OTHER && result == RESOLVED && !are_like_units(search->owner, pmu)))
      continue;
    if (belongs(builder->names, pfm, pmu)) {
      enum resolution outcome = try_pmu(pfm, search, pmu);
      if (outcome != NOT_FOUND) result = outcome;
    } else if (search->prefix.length) {
      set_kind(builder, TARE_KIND_LIBPFM);
      return refuse_here(
          builder, -ENOENT,
          "it is an event of another CPU, %s. `tare list` shows what can be counted here",
          pmu->description);
    }
  }
  return result;
}

enum resolution libpfm_resolve(struct builder *builder, struct slice text,
                               const struct name_usage *usage) {
  struct libpfm_search search = {.builder = builder, .usage = usage, .event = text};
  const char *colons = memmem(text.text, text.length, "::", 2);
  if (colons) {
    search.prefix = slice_trim(slice_between(text.text, colons));
    search.event = slice_between(colons + 2, slice_end(text));
  }
  const struct libpfm *pfm = pmus_find_cores(builder->names) ? enter(builder->names) : NULL;
  if (!pfm) return NOT_FOUND;
  enum resolution result = NOT_FOUND;
  for (enum rank rank = 0; rank < RANK_COUNT && result == NOT_FOUND; rank++)
    result = search_rank(pfm, &search, rank);
  const char *fault = result == NOT_FOUND && search.fault ? pfm->call.strerror(search.fault) : NULL;
  libpfm_leave();
  if (fault && search.fault == LIBPFM_NOT_SUPPORTED)
    return refuse_here(builder, -ENOENT, "libpfm4 knows it, but this kernel has no PMU for it");
  builder->libpfm_fault = fault;
  return result;
}

static bool has_event(const struct libpfm *pfm, const struct libpfm_pmu *pmu, struct slice name,
                      struct slice mask) {
  for (int index = pmu->first_event; index >= 0; index = pfm->call.get_event_next(index)) {
    struct libpfm_event event = {.size = sizeof event};
    if (pfm->call.get_event_info(index, LIBPFM_FOR_NO_OS, &event) == 0 &&
        slice_is(name, event.name))
      return libpfm_find_mask(pfm, index, mask) == 0;
  }
  return false;
}

enum resolution libpfm_explain_absence(struct builder *builder, struct slice text,
                                       const struct name_usage *usage) {
  (void)usage;
  struct slice name = slice_take(&text, slice_find(text, '.') ? '.' : ':');
  const struct libpfm *pfm = text.length && !builder->libpfm_fault ? enter(builder->names) : NULL;
  if (!pfm) return NOT_FOUND;
  const char *owner = NULL;
  for (size_t i = pfm->pmu_count; i > 0 && !owner; i--) { /* the newest CPUs come last */
    const struct libpfm_pmu *pmu = &pfm->pmus[i - 1];
    if (pmu->type == LIBPFM_CORE_PMU && has_event(pfm, pmu, name, text)) owner = pmu->description;
  }
  libpfm_leave();
  if (!owner) return NOT_FOUND;
  set_kind(builder, TARE_KIND_LIBPFM);
  return refuse_here(builder, -ENOENT,
                     "it is an event of another CPU, such as %s. `tare list` shows what can be "
                     "counted here",
                     owner);
}

static void list_event(const struct libpfm *pfm, const struct libpfm_pmu *pmu, int index,
                       const struct name_visitor *visitor) {
  struct libpfm_event event = {.size = sizeof event};
  if (pfm->call.get_event_info(index, LIBPFM_FOR_PERF, &event) != 0) return;
  char name[NAME_SIZE];
  snprintf(name, sizeof name, "%s::%s", pmu->name, event.name);
  if (!name_is_wanted(visitor, slice_of(name)) && !name_is_wanted(visitor, slice_of(event.name)))
    return;
  name_visit(visitor, TARE_KIND_LIBPFM, name, "", event.description);
  for (int i = 0; i < event.attribute_count; i++) {
    struct libpfm_attribute mask = {.size = sizeof mask};
    if (pfm->call.get_event_attr_info(index, i, LIBPFM_FOR_PERF, &mask) != 0 ||
        mask.type != LIBPFM_UNIT_MASK)
      continue;
    snprintf(name, sizeof name, "%s::%s:%s", pmu->name, event.name, mask.name);
    name_visit(visitor, TARE_KIND_LIBPFM, name, "", mask.description);
  }
}

void libpfm_list(struct names *names, const struct name_visitor *visitor) {
  const struct libpfm *pfm = enter(names);
  if (!pfm) return;
  for (const struct libpfm_pmu *pmu = pfm->pmus; pmu < pfm->pmus + pfm->pmu_count; pmu++) {
    if ((pmu->type != LIBPFM_CORE_PMU && pmu->type != LIBPFM_UNCORE_PMU) ||
        !belongs(names, pfm, pmu))
      continue;
    for (int index = pmu->first_event; index >= 0; index = pfm->call.get_event_next(index))
      list_event(pfm, pmu, index, visitor);
  }
  libpfm_leave();
}

const char *libpfm_core_name(struct names *names) {
  const struct libpfm *pfm = enter(names);
  if (!pfm) return "";
  const struct libpfm_pmu *best = NULL; /* the model's own table, not the architecture's few */
  for (const struct libpfm_pmu *pmu = pfm->pmus; pmu < pfm->pmus + pfm->pmu_count; pmu++)
    if (pmu->type == LIBPFM_CORE_PMU && belongs(names, pfm, pmu) &&
        (!best || pmu->event_count > best->event_count))
      best = pmu;
  const char *name = best ? best->name : "";
  libpfm_leave();
  return name;
}
