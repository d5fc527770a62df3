/* The library's life, from PAPI_library_init() to PAPI_shutdown(). */
#ifndef TARE_PAPI_LIBRARY_H
#define TARE_PAPI_LIBRARY_H

#include "errors.h"

/* PAPI_VERSION of this libpapi. Outside versioned/, that macro is always the newest one's. */
extern const int library_version;

/* Returns PAPI_OK, or refuses with PAPI_ENOINIT. */
int library_check(void);

/* For the calls that need no PAPI_library_init() first. Returns PAPI_OK or refuses. */
int library_start(void);

/* Adds PAPI_HIGH_LEVEL_INITED or PAPI_THREAD_LEVEL_INITED to what PAPI_is_initialized() gives. */
void library_add_level(int level);

/* Guards whatever threads share, apart from a set's own fields. A thread may take it again, and
 * may take it while it holds a set's lock, but not the other way round. A fork takes it too, so
 * it must not be held over a call that has libtare look up a name, which has such a lock itself. */
void library_lock(void);
void library_unlock(void);

#endif
