/* Splits a list into names, and resolves each. Nothing here opens an event. */
#ifndef TARE_EVENTS_LIST_H
#define TARE_EVENTS_LIST_H

#include "events/event.h"

/* Returns 0 or fail(). A bad name is no failure here: it gives an event with an error. Without
 * `with_kernel`, an event with neither :u nor :k counts user mode. Free the list either way.
 * A sampler wants one event that is not a formula, and opens each of its encodings. */
int event_list_parse(struct event_list *list, const char *text, bool with_kernel);

/* The same for a list that has its `names`. The events go after any that it holds. */
int event_list_fill(struct event_list *list, const char *text);

void event_list_free(struct event_list *list);

#endif
