#include "events/libpfm.h"

#include <errno.h>
#include <stdio.h>

#include "events/generic.h"
#include "events/presets.h"
#include "events/terms.h"

enum { NAME_SIZE = 1024, MAX_UNDERSCORES = 12 };
/* User, kernel, interrupt and enable, which are the kernel's to set. */
#define X86_CONTROL_BITS UINT64_C(0x530000)

static const struct libpfm *enter(const struct names *names) {
  return libpfm_enter(names_chosen_cpu(names) != NULL);
}

static bool is_small_core(const struct libpfm_pmu *pmu) {
  return strstr(pmu->name, "_grt") || strstr(pmu->name, "_cmt") || strstr(pmu->name, "_skt");
}

/* Whether a PMU is the CPU's. A chosen CPU has those that its section has as aliases. */
static bool belongs(struct names *names, const struct libpfm_pmu *pmu) {
  if (!names_chosen_cpu(names) || pmu->type != LIBPFM_CORE_PMU)
    return pmu->flags.is_present && !names->absent_cpu;
  for (unsigned type = 0; pmus_find(names) && type < names->core_count; type++) {
    const struct chain *chain = presets_chain(names, type);
    for (unsigned i = 0; i < chain->count; i++) {
      const struct section *section = chain->sections[i];
      bool own =
          section == chain->model || (type > 0 && i && chain->sections[i - 1] == chain->model);
      if (own && span_lists(section->heading[STATEMENT_ALIASES], span_of(pmu->name))) return true;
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
    if (span_begins(span_of(core->name), "cpu_")
            ? strcmp(core->name, is_small_core(pmu) ? "cpu_atom" : "cpu_core") == 0
            : core->type == type)
      return core;
  }
  return NULL;
}

static const struct pmu *uncore_for(struct names *names, uint32_t type) {
  for (size_t i = 0; i < names->pmu_count; i++)
    if (pmu_load(names, &names->pmus[i]) && names->pmus[i].type == type) return &names->pmus[i];
  return NULL;
}

static int encode(const struct libpfm *pfm, const char *name, struct perf_event_attr *attr) {
  /* It may have been built for a larger attr than ours. */
  union {
    struct perf_event_attr attr;
    char room[512];
  } full = {.room = {0}};
  struct libpfm_encoding encoding = {.attr = &full.attr, .size = sizeof encoding};
  int code = pfm->call.get_os_event_encoding(name, LIBPFM_USER_MODE, LIBPFM_FOR_PERF, &encoding);
  *attr = (struct perf_event_attr){.type = full.attr.type,
                                   .config = full.attr.config,
                                   .config1 = full.attr.config1,
                                   .config2 = full.attr.config2,
                                   .precise_ip = full.attr.precise_ip};
  return code;
}

/* Tries each underscore in turn as the start of a unit mask. */
static int encode_any_spelling(const struct libpfm *pfm, const char *pmu, const char *event,
                               struct perf_event_attr *attr) {
  char name[NAME_SIZE + 64];
  snprintf(name, sizeof name, "%.60s::%s", pmu, event);
  int code = encode(pfm, name, attr);
  char *mark = strchr(name, ':');
  for (int i = 0; code == LIBPFM_NOT_FOUND && i < MAX_UNDERSCORES && (mark = strchr(mark + 1, '_'));
       i++) {
    *mark = ':';
    if (encode(pfm, name, attr) == 0) return 0;
    *mark = '_';
  }
  return code;
}

/* Copies the text less the modifiers that tare applies itself. A single letter other than a mode
 * stays, as it may be a unit mask. */
static bool split_off_modifiers(struct span text, char name[NAME_SIZE],
                                struct modifiers *modifiers) {
  size_t used = 0;
  while (text.length) {
    struct span part = span_take(&text, ':');
    bool ours = span_find(part, '=') || (part.length && strspn(part.text, "ukhpPD") >= part.length);
    if (part.length == 1 && strchr("UK", *part.text)) ours = true;
    if (used && ours && modifiers_parse(part, modifiers)) continue;
    if (span_find(part, ',') || used + part.length + 2 > NAME_SIZE) return false;
    used += (size_t)snprintf(name + used, NAME_SIZE - used, "%s%.*s", used ? ":" : "",
                             (int)part.length, part.text);
  }
  return used > 0;
}

struct search {
  struct builder *builder;
  struct usage usage;
  char event[NAME_SIZE];
  unsigned parts, core_types; /* a bit for each type that has the event */
  int fault;                  /* from a PMU that has the event, but not as it is written */
};

static enum resolution add_found(struct search *search, const struct libpfm_pmu *pmu,
                                 struct perf_event_attr attr) {
  struct builder *builder = search->builder;
  struct encoding encoding = {.attr = attr, .precise_only = attr.precise_ip > 0};
  if (generic_is_hardware(&attr) || attr.type == PERF_TYPE_SOFTWARE) {
    search->core_types = ~0U;
    return add_generic(builder, &search->usage, &attr);
  }
  encoding.pmu = pmu->type == LIBPFM_UNCORE_PMU || attr.type == PERF_TYPE_TRACEPOINT
                     ? uncore_for(builder->names, attr.type)
                     : core_for(builder->names, pmu, attr.type);
  if (!encoding.pmu || (pmu->type == LIBPFM_UNCORE_PMU && encoding.pmu->kind == PMU_CORE))
    return refuse_here(builder, -ENOENT, "this kernel has no PMU that answers to libpfm4's %s",
                       pmu->name);
  if (encoding.pmu->kind == PMU_CORE) {
    unsigned type = encoding.pmu->core_type;
    if (!usage_covers(&search->usage, type) || search->core_types >> type & 1) return NOT_FOUND;
    search->core_types |= 1U << type;
    encoding.attr.type = core_raw_type(builder->names, encoding.pmu);
#if defined(__x86_64__) || defined(__i386__)
    encoding.attr.config &= ~X86_CONTROL_BITS;
#endif
    if (terms_check_implemented(builder, &encoding) != RESOLVED) return REFUSED;
  }
  return add_count(builder, &search->usage, encoding, &search->parts);
}

static enum resolution try_pmu(const struct libpfm *pfm, struct search *search,
                               const struct libpfm_pmu *pmu) {
  struct perf_event_attr attr;
  int code = encode_any_spelling(pfm, pmu->name, search->event, &attr);
  if (code == LIBPFM_NOT_FOUND) return NOT_FOUND;
  if (code == 0) {
    set_kind(search->builder, TARE_KIND_LIBPFM);
    return add_found(search, pmu, attr);
  }
  if (!search->fault) search->fault = code;
  return NOT_FOUND;
}

/* Without a prefix, each core type that has the event counts it. Other PMUs come after them. */
static enum resolution search_pmus(const struct libpfm *pfm, struct search *search,
                                   struct span prefix) {
  struct builder *builder = search->builder;
  enum resolution result = NOT_FOUND;
  for (int cores = 1; cores >= 0 && result == NOT_FOUND; cores--) {
    for (size_t i = 0; i < pfm->pmu_count && result != REFUSED && (cores || result == NOT_FOUND);
         i++) {
      const struct libpfm_pmu *pmu = &pfm->pmus[i];
      if ((pmu->type == LIBPFM_CORE_PMU) != cores || (prefix.length && !span_is(prefix, pmu->name)))
        continue;
      if (belongs(builder->names, pmu)) {
        enum resolution outcome = try_pmu(pfm, search, pmu);
        if (outcome != NOT_FOUND) result = outcome;
      } else if (prefix.length) {
        set_kind(builder, TARE_KIND_LIBPFM);
        return refuse_here(
            builder, -ENOENT,
            "it is an event of another CPU, %s. `tare list` shows what can be counted here",
            pmu->description);
      }
    }
  }
  return result;
}

enum resolution libpfm_resolve(struct builder *builder, struct span text,
                               const struct usage *usage) {
  struct search search = {builder, *usage, .parts = 0};
  struct span prefix = {0};
  struct modifiers own = {0};
  const char *colons = memmem(text.text, text.length, "::", 2);
  if (colons) {
    prefix = span_trim(span_between(text.text, colons));
    text = span_between(colons + 2, span_end(text));
  }
  if (!split_off_modifiers(text, search.event, &own) || !pmus_find(builder->names))
    return NOT_FOUND;
  search.usage.modifiers = modifiers_within(own, usage->modifiers);
  const struct libpfm *pfm = enter(builder->names);
  if (!pfm) return NOT_FOUND;
  enum resolution result = search_pmus(pfm, &search, prefix);
  const char *fault = result == NOT_FOUND && search.fault ? pfm->call.strerror(search.fault) : NULL;
  libpfm_leave();
  if (fault && search.fault == LIBPFM_NOT_SUPPORTED)
    return refuse_here(builder, -ENOENT, "libpfm4 knows it, but this kernel has no PMU for it");
  builder->libpfm_fault = fault;
  return result;
}

static bool has_mask(const struct libpfm *pfm, const struct libpfm_event *event, struct span name) {
  for (int i = 0; i < event->attribute_count; i++) {
    struct libpfm_attribute mask = {.size = sizeof mask};
    if (pfm->call.get_event_attr_info(event->index, i, LIBPFM_FOR_NO_OS, &mask) == 0 &&
        mask.type == LIBPFM_UNIT_MASK && span_is(name, mask.name))
      return true;
  }
  return false;
}

static bool has_event(const struct libpfm *pfm, const struct libpfm_pmu *pmu, struct span name,
                      struct span mask) {
  for (int index = pmu->first_event; index >= 0; index = pfm->call.get_event_next(index)) {
    struct libpfm_event event = {.size = sizeof event};
    if (pfm->call.get_event_info(index, LIBPFM_FOR_NO_OS, &event) == 0 && span_is(name, event.name))
      return has_mask(pfm, &event, mask);
  }
  return false;
}

enum resolution libpfm_explain_absence(struct builder *builder, struct span text,
                                       const struct usage *usage) {
  (void)usage;
  struct span name = span_take(&text, span_find(text, '.') ? '.' : ':');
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
  if (!name_is_wanted(visitor, span_of(name)) && !name_is_wanted(visitor, span_of(event.name)))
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
    if ((pmu->type != LIBPFM_CORE_PMU && pmu->type != LIBPFM_UNCORE_PMU) || !belongs(names, pmu))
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
    if (pmu->type == LIBPFM_CORE_PMU && belongs(names, pmu) &&
        (!best || pmu->event_count > best->event_count))
      best = pmu;
  const char *name = best ? best->name : "";
  libpfm_leave();
  return name;
}
