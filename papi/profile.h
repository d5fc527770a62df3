/* Histograms of the addresses at which an event overflows. */
#ifndef TARE_PAPI_PROFILE_H
#define TARE_PAPI_PROFILE_H

#include <stdint.h>

/* One block of memory, for free(). */
struct profile;

/* Safe in a signal handler. */
void profile_add(struct profile *profile, uint64_t address);

#endif
