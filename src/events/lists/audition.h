/* Tries events on known work, where one can open and then never count.
 *
 * A hypervisor leaves an event that it filters at zero, with no error, and so does an emulator. */
#ifndef TARE_EVENTS_AUDITION_H
#define TARE_EVENTS_AUDITION_H

#include "events/event.h"

extern const char audition_cause[];

/* Whether the event stays at zero over work that causes it. Presets and generic events are tried in
 * a virtual machine, and unlisted encodings anywhere. A process tries each encoding once. */
bool audition_fails(const struct event *event);

#endif
