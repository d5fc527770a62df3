/* What all of the library shares: its version, whether it is initialized, and its lock. */
#ifndef TARE_PAPI_LIBRARY_H
#define TARE_PAPI_LIBRARY_H

#include "errors.h"

/* PAPI_VERSION and PAPI_END_idx of this libpapi. Outside versioned/, those are the newest one's. */
extern const int library_version, library_preset_count;

/* Returns PAPI_OK, or refuses with PAPI_ENOINIT. */
int library_check(void);

/* Adds PAPI_HIGH_LEVEL_INITED, say, to what PAPI_is_initialized() gives. */
void library_add_level(int level);

/* Returns the levels that there were. */
int library_clear_levels(void);

/* Guards whatever threads share, except a set's own fields. It is recursive. Take a set's lock
 * before this one, never after it.
 *
 * Do not hold it while libtare looks up a name. libtare has a lock of its own for that, and a fork
 * takes both. */
void library_lock(void);
void library_unlock(void);

#endif
