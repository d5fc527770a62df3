#include "events/name/numbered.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>

#include "events/name/counts.h"
#include "events/tables/cores.h"
#include "support/text.h"

static bool is_breakpoint(struct slice text) {
  return slice_skip(&text, "mem:") && text.length && text_is_digit(*text.text);
}

const char *slash_of_terms(struct slice text) {
  const char *slash = slice_find(text, '/'), *end = slice_end(text);
  if (!slash || !is_breakpoint(text) || slash + 1 == end || !text_is_digit(slash[1])) return slash;
  return slice_find(slice_between(slash + 1, end), '/');
}

/* Zero unless the text is some of r, w and x, once each. */
static unsigned access_of(struct slice letters) {
  unsigned access = 0;
  for (const char *c = letters.text; c < slice_end(letters); c++) {
    unsigned bit = *c == 'r' ? HW_BREAKPOINT_R : *c == 'w' ? HW_BREAKPOINT_W : 0;
    if (*c == 'x') bit = HW_BREAKPOINT_X;
    if (!bit || access & bit) return 0;
    access |= bit;
  }
  return access;
}

static uint64_t default_length(unsigned access) {
#ifdef __x86_64__
  if (access == HW_BREAKPOINT_X) return sizeof(long); /* the kernel takes no other */
#endif
  (void)access;
  return HW_BREAKPOINT_LEN_4;
}

static enum resolution add_breakpoint(struct builder *builder, struct slice text,
                                      const struct name_usage *usage) {
  slice_take(&text, ':');
  struct slice place = slice_take(&text, ':');
  unsigned access = text.length ? access_of(text) : HW_BREAKPOINT_RW;
  /* What follows may be modifiers, which the caller then cuts off. */
  if (!access && (slice_find(text, ':') || modifiers_parse(text, &(struct modifiers){0})))
    return NOT_FOUND;
  uint64_t address, length = default_length(access);
  if (!access || !slice_to_integer(slice_take(&place, '/'), 10, &address) ||
      (place.length && !slice_to_integer(place, 10, &length)))
    return refuse_name(builder,
                       "write a breakpoint as mem:ADDRESS/LENGTH:ACCESS, like mem:0x1000/8:w. The "
                       "access is r, w, rw or x");
  set_kind(builder, TARE_KIND_RAW);
  struct encoding encoding = {.attr = {.type = PERF_TYPE_BREAKPOINT,
                                       .bp_type = access,
                                       .bp_addr = address,
                                       .bp_len = length},
                              .pmu = &pmu_breakpoint};
  return add_count(builder, usage, encoding, &(unsigned){0});
}

static const struct pmu *pmu_of_type(struct names *names, uint64_t type) {
  if (type == PERF_TYPE_TRACEPOINT) return &pmu_tracepoint;
  for (size_t i = 0; pmus_find_all(names) && i < names->pmu_count; i++)
    if (pmu_load(names, names->pmus[i]) && names->pmus[i]->type == type) return names->pmus[i];
  return NULL;
}

static enum resolution add_by_type(struct builder *builder, uint64_t type, uint64_t config,
                                   struct name_usage usage) {
  struct names *names = builder->names;
  struct perf_event_attr attr = {.type = (uint32_t)type, .config = config};
  if (type == PERF_TYPE_BREAKPOINT)
    return refuse_name(builder, "a breakpoint needs an address. Write it like mem:0x1000/8:w");
  if (type == PERF_TYPE_SOFTWARE) return add_generic(builder, &usage, &attr);
  /* The upper half of a generic event's config names a PMU. */
  bool is_generic = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
  if (is_generic) type = config >> 32, attr.config &= UINT32_MAX;
  const struct pmu *pmu = type ? pmu_of_type(names, type) : NULL;
  if (pmu && pmu->kind == PMU_CORE) {
    usage.core_type = (int)pmu->core_type;
    if (!is_generic) attr.type = PERF_TYPE_RAW;
    return add_generic(builder, &usage, &attr);
  }
  if (!type || type == PERF_TYPE_RAW) return add_generic(builder, &usage, &attr);
  set_kind(builder, TARE_KIND_RAW);
  if (!pmu || is_generic)
    return refuse_here(builder, -ENOENT,
                       "no %sPMU of this machine has the type %llu. `tare doctor` lists them",
                       is_generic ? "core " : "", (unsigned long long)type);
  return add_count(builder, &usage, (struct encoding){.attr = attr, .pmu = pmu}, &(unsigned){0});
}

enum resolution numbered_resolve(struct builder *builder, struct slice name,
                                 const struct name_usage *usage) {
  if (is_breakpoint(name)) return add_breakpoint(builder, name, usage);
  uint64_t type, config;
  if (!slice_to_integer(slice_take(&name, ':'), 10, &type) || !slice_to_integer(name, 10, &config))
    return NOT_FOUND;
  return add_by_type(builder, type, config, *usage);
}
