/* The events that a recorder asks threads to count for each request. */
#ifndef TARE_SAMPLING_REQUEST_EVENTS_H
#define TARE_SAMPLING_REQUEST_EVENTS_H

#include <tare/sample.h>

#include "sampling/mark_area.h"

struct request_events {
  uint32_t count;
  char list[MAX_REQUEST_LIST];  /* as tare_open() takes it */
  char names[MAX_REQUEST_LIST]; /* with a newline between two */
};

/* Tries the options' events on the calling thread. Returns 0 or fail(). */
int request_events_choose(struct request_events *events,
                          const struct tare_sampler_options *options);

#endif
