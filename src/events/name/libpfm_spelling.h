/* From an event as a user spells it to libpfm4's encoding of it for one PMU. */
#ifndef TARE_EVENTS_LIBPFM_SPELLING_H
#define TARE_EVENTS_LIBPFM_SPELLING_H

#include "events/name/modifiers.h"
#include "events/tables/libpfm_loader.h"
#include "events/tables/vendor_table.h"

/* Takes EVENT[:UMASK...][:modifier...], with dots or one underscore for the colons. Gives the type
 * and configs in `attr`, and adds to `modifiers` those that tare applies itself. `dotted` gets
 * EVENT.UMASK if there is just one unit mask, or else "". Returns 0 or libpfm4's error code. */
int libpfm_encode(const struct libpfm *pfm, const struct libpfm_pmu *pmu, struct slice text,
                  struct modifiers *modifiers, struct perf_event_attr *attr,
                  char dotted[VENDOR_NAME_SIZE]);

/* Returns 0 if the event with this index has the unit mask, or else libpfm4's error code. */
int libpfm_find_mask(const struct libpfm *pfm, int index, struct slice mask);

#endif
