/* Collects an event's encodings and program while its name is resolved. */
#ifndef TARE_EVENTS_BUILDER_H
#define TARE_EVENTS_BUILDER_H

#include <tare/events.h>

#include "events/event.h"
#include "events/formula.h"
#include "events/name/modifiers.h"

enum { MAX_NESTING = 32, ALL_CORE_TYPES = -1 };

/* How a name is to be taken. */
struct name_usage {
  struct slice name; /* for the encodings that it gives */
  struct modifiers modifiers;
  struct slice terms; /* as in cycles/name=x/, to be applied on top of what the name gives */
  int core_type;      /* or ALL_CORE_TYPES, to sum over them */
};

enum resolution {
  NOT_FOUND, /* nothing has changed, and another source of names may be tried */
  RESOLVED,  /* the program leaves one more value */
  REFUSED    /* the event has its error and cause */
};

struct builder {
  struct names *names;
  struct event *event;
  /* Takes any text that a list may hold but a formula, and never gives NOT_FOUND. The lower layers
   * come back through it for the names inside a name. */
  enum resolution (*resolve)(struct builder *builder, struct slice text, struct name_usage usage);
  const struct definition *within[MAX_NESTING]; /* being expanded, the outermost first */
  unsigned depth;
  const char *libpfm_fault; /* why libpfm4 refused the last name, if it knew its event */
};

/* Each takes the cause as printf() does. The first is for a fault in the text, the second for what
 * this machine lacks, and the third for a preset with no definition. */
enum resolution refuse_name(struct builder *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
enum resolution refuse_here(struct builder *builder, int error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
enum resolution refuse_absent(struct builder *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

enum resolution add_step(struct builder *builder, struct step step);

/* A copy for an encoding to point to, or NULL if memory ran out. */
const struct vendor_event *keep_listed(struct builder *builder, const struct vendor_event *listed);

/* The attr.type for a core PMU's own codes. */
uint32_t core_raw_type(const struct names *names, const struct pmu *core);

static inline bool usage_covers(const struct name_usage *usage, unsigned core_type) {
  return usage->core_type == ALL_CORE_TYPES || usage->core_type == (int)core_type;
}

/* Whether the name in hand is inside a formula, so that a message must say which it is. */
static inline bool is_operand(const struct builder *builder) {
  return builder->depth || formula_in_list(builder->event->name);
}

/* "it", or the operand's name inside a formula. */
const char *subject_of_cause(struct builder *builder, struct slice name);

/* The outermost name decides an event's kind. */
static inline void set_kind(struct builder *builder, int kind) {
  if (!builder->event->kind) builder->event->kind = kind;
}

#endif
