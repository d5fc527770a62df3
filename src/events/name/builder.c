#include "events/name/builder.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "events/tables/preset_lookup.h"
#include "events/tables/vendor_table.h"

enum { CAUSE_SIZE = 512 };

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

const char *subject_of_cause(struct builder *builder, struct slice name) {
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

uint32_t core_raw_type(const struct names *names, const struct pmu *core) {
  return names->is_hybrid ? core->type : PERF_TYPE_RAW;
}

const struct vendor_event *keep_listed(struct builder *builder, const struct vendor_event *listed) {
  struct vendor_event *copy = arena_take(&builder->names->arena, sizeof *copy);
  return copy ? memcpy(copy, listed, sizeof *copy) : NULL;
}
