/* Histograms of the addresses at which an event overflows. */
#ifndef TARE_PAPI_PROFILE_H
#define TARE_PAPI_PROFILE_H

#include <papi.h>
#include <stdint.h>

/* One block of memory, for free(). */
struct profile;

/* Returns PAPI_OK or refuses. */
int profile_create(const PAPI_sprofil_t *regions, int count, int flags, struct profile **result);

/* Safe in a signal handler. */
void profile_add(struct profile *profile, uint64_t address);

#endif
