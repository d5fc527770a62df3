/* Goes through every name that there is, without encoding any. */
#ifndef TARE_EVENTS_LISTING_H
#define TARE_EVENTS_LISTING_H

#include "events/names.h"

/* The strings last only for the call. */
struct listed_name {
  int kind; /* enum tare_kind */
  const char *name, *aliases, *description;
};

struct name_visitor {
  void (*visit)(void *context, const struct listed_name *listed);
  void *context;
  /* Optional. If it says no, the names that begin so may be passed over, which saves most work. */
  bool (*wants)(void *context, struct span beginning);
};

static inline bool name_is_wanted(const struct name_visitor *visitor, struct span beginning) {
  return !visitor->wants || visitor->wants(visitor->context, beginning);
}

static inline void name_visit(const struct name_visitor *visitor, int kind, const char *name,
                              const char *aliases, const char *description) {
  struct listed_name listed = {kind, name, aliases, description ? description : ""};
  visitor->visit(visitor->context, &listed);
}

/* `kinds` holds bits of enum tare_kind, and the names come in their order. */
void names_list(struct names *names, uint64_t kinds, const struct name_visitor *visitor);

/* What a preset file says about a name, or "". */
const char *names_description(struct names *names, struct span name);

#endif
