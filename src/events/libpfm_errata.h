/* Events for which released versions of libpfm4 have another code than Intel's lists. */
#ifndef TARE_EVENTS_LIBPFM_ERRATA_H
#define TARE_EVENTS_LIBPFM_ERRATA_H

#include <linux/perf_event.h>

#include "support/span.h"

/* Changes `attr` only if it has the known wrong code for this event and unit mask. */
void libpfm_correct(struct span event, struct span mask, struct perf_event_attr *attr);

#endif
