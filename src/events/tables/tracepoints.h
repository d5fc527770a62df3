/* The kernel's tracepoints, by their names in tracefs. */
#ifndef TARE_EVENTS_TRACEPOINTS_H
#define TARE_EVENTS_TRACEPOINTS_H

#include "events/names.h"

/* Finds the number of "system:name". Returns 0, -ENOENT if there is no such tracepoint, -EACCES if
 * tracefs is closed to this user, or -ENODEV if it is not mounted. */
int tracepoint_id(struct slice name, uint64_t *id);

/* Every name, a line each. Empty if tracefs cannot be read. */
struct slice tracepoints_list(struct names *names);

/* Whether the name is "system:name" with a wildcard on either side. */
bool tracepoint_is_glob(struct slice name);

/* Takes names from the front of tracepoints_list() up to one that matches, or gives an empty one.
 */
struct slice tracepoint_take_match(struct slice *list, struct slice glob);

#endif
