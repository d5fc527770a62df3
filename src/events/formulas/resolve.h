/* Decides what kind of name a text is, and which source of names has it. */
#ifndef TARE_EVENTS_RESOLVE_H
#define TARE_EVENTS_RESOLVE_H

#include "events/event.h"

/* Fills in the rest of an event from its name and its braces' modifiers. An event whose kind is
 * already TARE_KIND_TRACEPOINT is sought in tracefs first. Returns 0 or fail(). */
int event_resolve(struct names *names, struct event *event, const char *outer_modifiers);

#endif
