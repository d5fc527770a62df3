/* The library's life, from PAPI_library_init() to PAPI_shutdown(). */
#ifndef TARE_PAPI_LIFETIME_H
#define TARE_PAPI_LIFETIME_H

/* For the calls that need no PAPI_library_init() first. Returns PAPI_OK or refuses. */
int library_start(void);

#endif
