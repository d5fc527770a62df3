/* Finds events that open but never count, by counting work that is known to cause them.
 *
 * A hypervisor leaves an event that it filters at zero, with no error. So does an emulator. */
#ifndef TARE_EVENTS_STUCK_EVENTS_H
#define TARE_EVENTS_STUCK_EVENTS_H

#include "events/event.h"

extern const char stays_at_zero_cause[];

/* Whether the event stays at zero over work that causes it. Presets and generic events are tried in
 * a virtual machine, and unlisted encodings anywhere. A process tries each encoding once. */
bool event_stays_at_zero(const struct event *event);

#endif
