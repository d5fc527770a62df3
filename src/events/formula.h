/* The syntax of formulas: + - * / ( ), numbers, names and "quoted event text". */
#ifndef TARE_EVENTS_FORMULA_H
#define TARE_EVENTS_FORMULA_H

#include "events/program.h"
#include "support/slice.h"

/* Receives a formula in postfix order. Either call may return false to stop. */
struct formula_visitor {
  bool (*operand)(void *context, struct slice text);
  bool (*step)(void *context, struct step step);
  void *context;
};

struct formula_fault {
  const char *what; /* NULL if the visitor stopped */
  const char *where;
};

/* With a NULL visitor it only checks the syntax. */
bool formula_parse(struct slice text, const struct formula_visitor *visitor,
                   struct formula_fault *fault);

/* For "name = formula", the place just after the equals sign. Else NULL. */
const char *formula_in_list(const char *item);

#endif
