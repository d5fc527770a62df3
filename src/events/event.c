#include "events/event.h"

#include <stdlib.h>

#include "support/error.h"

#define ENDLESS_PERIOD (UINT64_C(1) << 62)

struct perf_event_attr encoding_attr(const struct encoding *encoding) {
  struct perf_event_attr attr = encoding->attr;
  if (encoding->arm_code) attr.type = encoding->pmu->type, attr.config = encoding->arm_code;
  return attr;
}

struct perf_event_attr encoding_counting_attr(const struct encoding *encoding) {
  struct perf_event_attr attr = encoding_attr(encoding);
  attr.size = sizeof attr;
  /* Precision is for samples. But a load-latency event stays at zero unless PEBS is on, which the
   * kernel allows only with a period. The wake-up keeps it an ordinary counter in all else. */
  attr.precise_ip = encoding->precise_only;
  if (attr.precise_ip && !attr.sample_period) {
    attr.sample_period = ENDLESS_PERIOD;
    attr.wakeup_events = 1;
  }
  return attr;
}

bool attr_counts_alike(const struct perf_event_attr *a, const struct perf_event_attr *b) {
  return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
         a->config2 == b->config2 && a->exclude_user == b->exclude_user &&
         a->exclude_kernel == b->exclude_kernel && a->exclude_hv == b->exclude_hv &&
         a->exclude_host == b->exclude_host && a->exclude_guest == b->exclude_guest &&
         a->exclude_idle == b->exclude_idle && a->bp_type == b->bp_type;
}

int event_refuse(struct event *event, int error, const char *cause) {
  free(event->cause);
  event->error = error;
  event->cause = strdup(cause);
  return event->cause ? 0 : fail_no_memory();
}
