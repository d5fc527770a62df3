#include "events/builder.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "events/architectures.h"
#include "events/generic.h"
#include "events/known_work.h"
#include "events/presets.h"
#include "events/tables/vendor_events.h"
#include "events/terms.h"
#include "support/error.h"

enum { CAUSE_SIZE = 512, PMU_TYPE_SHIFT = 32 };

#define ENDLESS_PERIOD (UINT64_C(1) << 62)

struct perf_event_attr encoding_attr(const struct encoding *encoding) {
  struct perf_event_attr attr = encoding->attr;
  if (encoding->arm_code) attr.type = encoding->pmu->type, attr.config = encoding->arm_code;
  return attr;
}

struct perf_event_attr encoding_counting_attr(const struct encoding *encoding) {
  struct perf_event_attr attr = encoding_attr(encoding);
  attr.size = sizeof attr;
  /* Precision is for samples. But a load-latency event stays at zero unless PEBS is on, which the
   * kernel allows only with a period. The wake-up keeps it an ordinary counter in all else. */
  attr.precise_ip = encoding->precise_only;
  if (attr.precise_ip && !attr.sample_period) {
    attr.sample_period = ENDLESS_PERIOD;
    attr.wakeup_events = 1;
  }
  return attr;
}

bool attr_counts_alike(const struct perf_event_attr *a, const struct perf_event_attr *b) {
  return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
         a->config2 == b->config2 && a->exclude_user == b->exclude_user &&
         a->exclude_kernel == b->exclude_kernel && a->exclude_hv == b->exclude_hv &&
         a->exclude_host == b->exclude_host && a->exclude_guest == b->exclude_guest &&
         a->exclude_idle == b->exclude_idle && a->bp_type == b->bp_type;
}

static enum resolution record(struct builder *builder, int error, const char *place,
                              const char *format, va_list arguments) {
  char cause[CAUSE_SIZE];
  int used = snprintf(cause, sizeof cause, "%.200s%s", place, *place ? ": " : "");
  vsnprintf(cause + used, sizeof cause - (size_t)used, format, arguments);
  if (event_refuse(builder->event, error, cause)) builder->names->arena.exhausted = true;
  return REFUSED;
}

enum resolution refuse_name(struct builder *builder, const char *format, ...) {
  const struct definition *within = builder->depth ? builder->within[builder->depth - 1] : NULL;
  /* If one of our own definitions does not encode, this kernel lacks something. */
  bool users = !within || within->section->is_users;
  builder->event->unknown = users;
  va_list arguments;
  va_start(arguments, format);
  record(builder, users ? -EINVAL : -ENOENT,
         within && users ? definition_place(builder->names, within) : "", format, arguments);
  va_end(arguments);
  return REFUSED;
}

enum resolution refuse_here(struct builder *builder, int error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record(builder, error, "", format, arguments);
  va_end(arguments);
  return REFUSED;
}

enum resolution refuse_absent(struct builder *builder, const char *format, ...) {
  builder->event->absent = true;
  va_list arguments;
  va_start(arguments, format);
  record(builder, -ENOENT, "", format, arguments);
  va_end(arguments);
  return REFUSED;
}

const char *subject_of_cause(struct builder *builder, struct span name) {
  if (!is_operand(builder)) return "it";
  return arena_print(&builder->names->arena, "it needs %.*s, which", QUOTED(name));
}

enum resolution add_step(struct builder *builder, struct step step) {
  struct program *program = &builder->event->program;
  if (program->length == MAX_STEPS)
    return refuse_name(builder, "the formula takes more than %d steps. Split it", MAX_STEPS);
  struct step *steps =
      arena_grow(&builder->names->arena, program->steps, program->length, sizeof step);
  if (!steps) return REFUSED;
  program->steps = steps;
  steps[program->length++] = step;
  return RESOLVED;
}

static size_t find_alike(const struct event *event, const struct encoding *encoding) {
  size_t i = 0;
  while (i < event->encoding_count &&
         (event->encodings[i].pmu != encoding->pmu ||
          !attr_counts_alike(&event->encodings[i].attr, &encoding->attr)))
    i++;
  return i;
}

enum resolution add_count(struct builder *builder, const struct usage *usage,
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
    terms_classify(names, &encoding);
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

uint32_t core_raw_type(const struct names *names, const struct pmu *core) {
  return names->is_hybrid ? core->type : PERF_TYPE_RAW;
}

/* Older kernels, 6.1 among them, take no generic event for one type of Arm core. So this makes the
 * choice that the kernel would: the first common event that stands for it, and that the core has.
 */
static uint16_t arm_code_for(struct names *names, struct pmu *core,
                             const struct perf_event_attr *attr) {
  if (!span_begins(span_of(core->name), "armv8") && !span_begins(span_of(core->name), "armv9"))
    return 0;
  uint16_t code;
  for (unsigned rank = 0; (code = architecture_arm_code(attr, rank)); rank++)
    if (pmu_find_file(names, core, "events", span_of(architecture_arm_alias(code)))) break;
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

const struct vendor_event *keep_listed(struct builder *builder, const struct vendor_event *listed) {
  struct vendor_event *copy = arena_take(&builder->names->arena, sizeof *copy);
  return copy ? memcpy(copy, listed, sizeof *copy) : NULL;
}

/* Of the generic events, only this one stands for an event that some core miscounts. */
static const struct vendor_event *listed_for_generic(struct builder *builder, unsigned core_type,
                                                     const struct perf_event_attr *attr) {
  struct vendor_event listed;
  return attr->type == PERF_TYPE_HARDWARE &&
                 attr->config == PERF_COUNT_HW_STALLED_CYCLES_FRONTEND &&
                 vendor_find_on_core(builder->names, core_type, span_of("STALL_FRONTEND"), &listed)
             ? keep_listed(builder, &listed)
             : NULL;
}

enum resolution add_generic(struct builder *builder, const struct usage *usage,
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
