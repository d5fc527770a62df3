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

/* Guards whatever threads share, apart from a set's own fields. A thread may take it again, and
 * may take it while it holds a set's lock, but not the other way round. A fork takes it too, so
 * it must not be held over a call that has libtare look up a name, which has such a lock itself. */
void library_lock(void);
void library_unlock(void);

#endif
