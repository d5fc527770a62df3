/* The recorder's side of counting events for each request. It asks an area's threads to count, and
 * collects their costs and failures. */
#ifndef TARE_SAMPLING_MARK_COUNTING_H
#define TARE_SAMPLING_MARK_COUNTING_H

#include "sampling/request_events.h"
#include "sampling/watched_area.h"

/* Before the area's `recording` is set to this number, each time. */
void counting_ask(const struct request_events *events, struct watched_area *area,
                  uint32_t recording, struct sink *sink);

/* Returns the nanoseconds that the area's threads have reported since the last call. */
uint64_t counting_collect(const struct request_events *events, struct watched_area *area,
                          struct sink *sink);

#endif
