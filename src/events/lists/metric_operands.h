#ifndef TARE_EVENTS_METRIC_OPERANDS_H
#define TARE_EVENTS_METRIC_OPERANDS_H

#include "events/event.h"

/* Gives each ratio or rate of the list its `reduced` formula, and puts the counts that the list
 * lacks just after it, where they share its counters. Returns 0 or fail(). */
int event_list_add_operands(struct event_list *list);

#endif
