#include "events/name/counts.h"

#include <errno.h>

#include "events/name/terms.h"
#include "events/tables/architectures.h"
#include "events/tables/cores.h"
#include "events/tables/generic.h"
#include "events/tables/known_work.h"
#include "events/tables/preset_chain.h"
#include "events/tables/vendor_events.h"

enum { PMU_TYPE_SHIFT = 32 };

/* KVM hides Arm's three stall-slot events from a guest's list, yet counts them. A guest has one
 * type of core, and only the type that the thread is on could be tried. */
static bool may_be_hidden(const struct encoding *encoding) {
  enum { STALL_SLOT_BACKEND = 0x3d, STALL_SLOT = 0x3f };
  return encoding->attr.config >= STALL_SLOT_BACKEND && encoding->attr.config <= STALL_SLOT &&
         slice_begins(slice_of(encoding->pmu->name), "armv") && !encoding->pmu->one_of_core_types;
}

/* Marks the raw core events that need special handling. */
static void classify(struct names *names, struct encoding *encoding) {
  enum { FIRST_METRIC = 0x8000, LAST_METRIC = 0x8700 };
  uint64_t config = encoding->attr.config;
  struct pmu *core = names->cores[encoding->pmu->core_type];
  /* Other vendors use these numbers for ordinary events. */
  if (config == TOPDOWN_SLOTS ||
      (config >= FIRST_METRIC && config <= LAST_METRIC && !(config & 0xff)))
    encoding->is_topdown = terms_has_alias(names, core, slice_of("slots"));
  if (may_be_hidden(encoding))
    encoding->is_unlisted = !terms_has_alias(names, core, slice_of(architecture_arm_alias(config)));
  if (architecture_needs_pebs(config))
    encoding->precise_only |= core->in_sysfs
                                  ? pmu_find_file(names, core, "format", slice_of("ldlat")) != NULL
                                  : slice_is(presets_vendor(names), "GenuineIntel");
}

enum resolution check_implemented(struct builder *builder, const struct encoding *encoding) {
  if (encoding->pmu->kind != PMU_CORE || !slice_begins(slice_of(encoding->pmu->name), "armv"))
    return RESOLVED;
  const char *alias = architecture_arm_alias(encoding->attr.config);
  if (!alias || may_be_hidden(encoding) ||
      terms_has_alias(builder->names, builder->names->cores[encoding->pmu->core_type],
                      slice_of(alias)))
    return RESOLVED;
  return refuse_here(
      builder, -ENOENT,
      "this machine's %s PMU has no \"%s\". `tare list` shows what can be counted here",
      encoding->pmu->name, alias);
}

static size_t find_alike(const struct event *event, const struct encoding *encoding) {
  size_t i = 0;
  while (i < event->encoding_count &&
         (event->encodings[i].pmu != encoding->pmu ||
          !attr_counts_alike(&event->encodings[i].attr, &encoding->attr)))
    i++;
  return i;
}

enum resolution add_count(struct builder *builder, const struct name_usage *usage,
                          struct encoding encoding, unsigned *parts) {
  struct names *names = builder->names;
  struct event *event = builder->event;
  if (usage->terms.length && terms_amend(builder, usage->terms, &encoding) != RESOLVED)
    return REFUSED;
  if (usage->modifiers.latency)
    return refuse_name(builder,
                       "perf's R asks for a latency from samples, which is no count. Leave it out");
  event->is_weak |= usage->modifiers.weak;
  if (!modifiers_apply(usage->modifiers, names->with_kernel, &encoding))
    return refuse_name(builder, "its modifiers leave no mode to count in. Allow u or k");
  if (encoding.pmu->kind == PMU_CORE && !generic_is_hardware(&encoding.attr))
    classify(names, &encoding);
  if (encoding.scale == 0) encoding.scale = 1;
  size_t index = find_alike(event, &encoding);
  if (index == MAX_ENCODINGS)
    return refuse_name(builder, "it needs more than %d events. Split it", MAX_ENCODINGS);
  if (index == event->encoding_count) {
    struct encoding *all = arena_grow(&names->arena, event->encodings, index, sizeof *all);
    if (!all) return REFUSED;
    encoding.name = arena_copy(&names->arena, usage->name.text, usage->name.length);
    event->encodings = all;
    all[event->encoding_count++] = encoding;
  }
  enum operation operation = encoding.pmu->kind == PMU_WALL_CLOCK ? OP_ELAPSED : OP_COUNT;
  enum resolution result =
      add_step(builder, (struct step){operation, (unsigned)index, encoding.scale});
  if (result == RESOLVED && (*parts)++)
    result = add_step(builder, (struct step){.operation = OP_ADD});
  return result;
}

/* Older kernels, 6.1 among them, take no generic event for one type of Arm core. So this makes the
 * choice that the kernel would: the first common event that stands for it, and that the core has.
 */
static uint16_t arm_code_for(struct names *names, struct pmu *core,
                             const struct perf_event_attr *attr) {
  if (!slice_begins(slice_of(core->name), "armv8") && !slice_begins(slice_of(core->name), "armv9"))
    return 0;
  uint16_t code;
  for (unsigned rank = 0; (code = architecture_arm_code(attr, rank)); rank++)
    if (pmu_find_file(names, core, "events", slice_of(architecture_arm_alias(code)))) break;
  return code;
}

struct encoding generic_on(struct names *names, struct pmu *core,
                           const struct perf_event_attr *attr) {
  struct encoding encoding = {
      .attr = *attr, .pmu = core, .known_work = known_work_bit_of_generic(attr)};
  if (attr->type == PERF_TYPE_RAW) {
    encoding.attr.type = core_raw_type(names, core);
  } else if (names->is_hybrid) {
    encoding.attr.config |= (uint64_t)core->type << PMU_TYPE_SHIFT;
    encoding.arm_code = arm_code_for(names, core, attr);
  }
  return encoding;
}

/* Of the generic events, only this one stands for an event that some core miscounts. */
static const struct vendor_event *listed_for_generic(struct builder *builder, unsigned core_type,
                                                     const struct perf_event_attr *attr) {
  struct vendor_event listed;
  return attr->type == PERF_TYPE_HARDWARE &&
                 attr->config == PERF_COUNT_HW_STALLED_CYCLES_FRONTEND &&
                 vendor_find_on_core(builder->names, core_type, slice_of("STALL_FRONTEND"), &listed)
             ? keep_listed(builder, &listed)
             : NULL;
}

enum resolution add_generic(struct builder *builder, const struct name_usage *usage,
                            const struct perf_event_attr *attr) {
  struct names *names = builder->names;
  unsigned parts = 0;
  if (attr->type == PERF_TYPE_SOFTWARE) {
    set_kind(builder, TARE_KIND_SOFTWARE);
    if (generic_is_clock(attr)) builder->event->unit = "ns";
    return add_count(builder, usage, (struct encoding){.attr = *attr, .pmu = &pmu_software},
                     &parts);
  }
  set_kind(builder, attr->type == PERF_TYPE_RAW ? TARE_KIND_RAW : TARE_KIND_GENERIC);
  enum resolution result = pmus_find_cores(names) ? RESOLVED : REFUSED;
  for (unsigned type = 0; type < names->core_count && result == RESOLVED; type++) {
    if (!usage_covers(usage, type)) continue;
    struct encoding encoding = generic_on(names, names->cores[type], attr);
    encoding.listed = listed_for_generic(builder, type, attr);
    result = add_count(builder, usage, encoding, &parts);
  }
  return result;
}
