/* What Intel's precise sampling can really do. That an event opens with it proves little. */
#ifndef TARE_SAMPLING_PEBS_H
#define TARE_SAMPLING_PEBS_H

#include "events/event.h"

/* Whether the list's event is sure to give records. Before Ice Lake only some events do, yet the
 * kernel opens any. */
bool pebs_records_event(const struct event_list *list);

/* Whether the event's records have a data address. */
bool pebs_records_address(const struct perf_event_attr *attr);

/* False if a sample, taken now on the calling thread, has a time that is not the present. Older
 * kernels leave the scheduler clock's offset out of the hardware's time stamps. */
bool pebs_times_are_true(const struct event_list *list);

#endif
