/* What follows an event's name: perf's :uk and :pp, and libpfm4's :u=1:k=0:mh. */
#ifndef TARE_EVENTS_MODIFIERS_H
#define TARE_EVENTS_MODIFIERS_H

#include "events/event.h"

#define MODIFIERS_HELP                                                                           \
  "unknown modifier. Use u for user mode, k for kernel mode, D to pin, or one of h G H I e W p " \
  "P. "                                                                                          \
  "libpfm4's pinned and excl work too, and either period= or freq= with a number above 0"

enum { MODE_USER = 1, MODE_KERNEL = 2, MODE_HYPERVISOR = 4, MODIFIERS_TEXT_SIZE = 24 };
enum { SIDE_GUEST = 1, SIDE_HOST = 2 };

struct modifiers {
  unsigned wanted, unwanted; /* modes */
  unsigned sides, unwanted_sides;
  unsigned precise;
  unsigned paces; /* which of period= and freq= were given */
  bool most_precise, pinned, exclusive, not_idle;
  bool weak;      /* its braces give way if they hold too much */
  bool latency;   /* perf's R */
  bool of_braces; /* as in perf, these add to a member's own */
};

/* Adds to `modifiers`. False, with nothing changed, if the text is anything else. */
bool modifiers_parse(struct slice text, struct modifiers *modifiers);

/* An operand's own choice of modes wins over its formula's, but not over its braces'. */
struct modifiers modifiers_within(struct modifiers inner, struct modifiers outer);

/* False if they leave no mode to count in. */
bool modifiers_apply(struct modifiers modifiers, bool with_kernel, struct encoding *encoding);

/* The letters that give an encoding its modes again. */
void modifiers_print(const struct encoding *encoding, char text[MODIFIERS_TEXT_SIZE]);

#endif
