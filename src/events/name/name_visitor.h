/* Receives the names of a listing. */
#ifndef TARE_EVENTS_NAME_VISITOR_H
#define TARE_EVENTS_NAME_VISITOR_H

#include "support/slice.h"

/* The strings last only for the call. */
struct listed_name {
  int kind; /* enum tare_kind */
  const char *name, *aliases, *description;
};

struct name_visitor {
  void (*visit)(void *context, const struct listed_name *listed);
  void *context;
  /* Optional. If it says no, the names that begin so may be passed over, which saves most work. */
  bool (*wants)(void *context, struct slice beginning);
};

static inline bool name_is_wanted(const struct name_visitor *visitor, struct slice beginning) {
  return !visitor->wants || visitor->wants(visitor->context, beginning);
}

static inline void name_visit(const struct name_visitor *visitor, int kind, const char *name,
                              const char *aliases, const char *description) {
  struct listed_name listed = {kind, name, aliases, description ? description : ""};
  visitor->visit(visitor->context, &listed);
}

#endif
