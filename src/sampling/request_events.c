#include "sampling/request_events.h"

#include <errno.h>
#include <string.h>

#include "support/error.h"

static int take_names(struct request_events *events, struct tare_set *set) {
  struct tare_detail details[MAX_REQUEST_EVENTS];
  int count = tare_event_count(set);
  if (count > MAX_REQUEST_EVENTS)
    return fail(-E2BIG, "cannot count %d events for each request: the limit is %d. Name fewer.",
                count, MAX_REQUEST_EVENTS);
  int error = tare_details(set, details, sizeof *details);
  if (error < 0) return error;
  char *end = events->names;
  for (int i = 0; i < count; i++) end = stpcpy(stpcpy(end, i ? "\n" : ""), details[i].name);
  events->count = (uint32_t)count;
  return 0;
}

int request_events_choose(struct request_events *events,
                          const struct tare_sampler_options *options) {
  const char *list = options->request_events;
  if (!list) return 0;
  if (strnlen(list, MAX_REQUEST_LIST) == MAX_REQUEST_LIST)
    return fail(-E2BIG, "the list of events for each request is over the limit of %d bytes.",
                MAX_REQUEST_LIST - 1);
  strcpy(events->list, list);
  struct tare_set *set;
  struct tare_options counting = {.size = sizeof counting,
                                  .flags = TARE_REQUIRE_ALL | TARE_NO_MULTIPLEXING};
  int error = tare_open(&set, list, &counting);
  if (error >= 0) error = take_names(events, set);
  tare_close(set);
  return error;
}
