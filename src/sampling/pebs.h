/* What Intel's precise sampling can really do. That an event opens with it proves little. */
#ifndef TARE_SAMPLING_PEBS_H
#define TARE_SAMPLING_PEBS_H

#include "sampling/source.h"

/* Whether the list's event is sure to give records. Before Ice Lake only some events do, yet the
 * kernel opens any. */
bool pebs_records_event(const struct event_list *list);

/* Whether the event's records have a data address. */
bool pebs_records_address(const struct perf_event_attr *attr);

/* The records of this event that are sure to fit in a CPU's buffer without an interrupt. */
uint64_t pebs_batch_capacity(const struct event_list *list, const struct perf_event_attr *attr);

/* False if a sample, taken now on the calling thread, has a time that is not the present. Older
 * kernels leave the scheduler clock's offset out of the hardware's time stamps. */
bool pebs_times_are_true(const struct event_list *list);

#endif
