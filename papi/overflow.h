/* PAPI_overflow(), and what profiles share with it. */
#ifndef TARE_PAPI_OVERFLOW_H
#define TARE_PAPI_OVERFLOW_H

#include <tare/overflow.h>

#include "sets.h"

/* libtare's handler for every set. Its data is the struct set. */
void overflow_dispatch(const struct tare_overflow *overflow);

/* Sends an event's overflows to `profile`, or else to `handler`, or with a threshold of 0 nowhere.
 * On success the set owns the profile. Returns PAPI_OK or refuses. */
int overflow_choose(int handle, int code, int threshold, PAPI_overflow_handler_t handler,
                    struct profile *profile);

#endif
