#include "events/lists/operand.h"

#include <linux/hw_breakpoint.h>
#include <stdio.h>

#include "events/name/modifiers.h"
#include "events/tables/generic.h"
#include "events/tables/vendor_table.h"

static const char *canonical_name(struct names *names, const struct encoding *encoding,
                                  const char *modifiers) {
  struct arena *arena = &names->arena;
  const struct perf_event_attr *attr = &encoding->attr;
  const struct pmu *pmu = encoding->pmu;
  struct generic_event generic;
  if (pmu->kind == PMU_WALL_CLOCK) return "duration_time";
  if (attr->type == PMU_TYPE_UNKNOWN) return encoding->terms;
  if (pmu == &pmu_breakpoint)
    return arena_print(arena, "mem:%#llx/%llu:%s%s%s:%s", attr->bp_addr + 0ULL, attr->bp_len + 0ULL,
                       attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
                       attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
                       attr->bp_type & HW_BREAKPOINT_X ? "x" : "", modifiers);
  if (generic_event_of(attr, &generic))
    return pmu->one_of_core_types
               ? arena_print(arena, "%s/%s/%s", pmu->name, generic.name, modifiers)
               : arena_print(arena, "%s:%s", generic.name, modifiers);
  char extra[64] = "";
  int used =
      attr->config1 ? snprintf(extra, sizeof extra, ",config1=%#llx", attr->config1 + 0ULL) : 0;
  if (attr->config2)
    snprintf(extra + used, sizeof extra - (size_t)used, ",config2=%#llx", attr->config2 + 0ULL);
  return arena_print(arena, "%s/config=%#llx%s/%s", pmu->name, attr->config + 0ULL, extra,
                     modifiers);
}

struct tare_operand operand_of(struct names *names, const struct encoding *encoding) {
  char modifiers[MODIFIERS_TEXT_SIZE];
  modifiers_print(encoding, modifiers);
  struct vendor_event listed = encoding->listed ? *encoding->listed : (struct vendor_event){0};
  return (struct tare_operand){
      .size = sizeof(struct tare_operand),
      .name = encoding->name,
      .canonical = canonical_name(names, encoding, modifiers),
      .pmu = encoding->pmu->name,
      .modifiers = arena_copy(&names->arena, modifiers, strlen(modifiers)),
      .type = encoding->attr.type,
      .config = encoding->attr.config,
      .config1 = encoding->attr.config1,
      .config2 = encoding->attr.config2,
      .scale = encoding->pmu->kind == PMU_WALL_CLOCK ? 1 : encoding->scale,
      .counters = arena_copy(&names->arena, listed.counters.text, listed.counters.length),
      .errata = arena_copy(&names->arena, listed.errata.text, listed.errata.length)};
}
