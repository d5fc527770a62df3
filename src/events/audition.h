/* Tries events on known work, where one can open and then never count.
 *
 * A hypervisor leaves an event that it filters at zero, with no error, and so does an emulator. */
#ifndef TARE_EVENTS_AUDITION_H
#define TARE_EVENTS_AUDITION_H

#include "events/event.h"

extern const char audition_cause[];

/* Whether this is a virtual machine, on which the event or a preset in it stays at zero over work
 * that causes it. A process tries each encoding once. */
bool audition_fails(const struct event *event);

#endif
