/* The events that a recorder asks threads to count for each request, and their prices. */
#ifndef TARE_SAMPLING_REQUEST_EVENTS_H
#define TARE_SAMPLING_REQUEST_EVENTS_H

#include <tare/sample.h>

#include "sampling/marks/area.h"

struct request_events {
  uint32_t count;
  char list[MAX_REQUEST_LIST];  /* as tare_open() takes it */
  char names[MAX_REQUEST_LIST]; /* with a newline between two */
  /* What threads cannot time themselves: what counting adds to a request's two marks, and to a
   * switch out and back in. */
  double reads_ns, switch_ns;
};

/* Tries the options' events in this process, for some milliseconds. Returns 0 or fail(). */
int request_events_choose(struct request_events *events,
                          const struct tare_sampler_options *options);

#endif
