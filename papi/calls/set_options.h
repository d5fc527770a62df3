/* The options that belong to one event set. */
#ifndef TARE_PAPI_SET_OPTIONS_H
#define TARE_PAPI_SET_OPTIONS_H

#include <papi.h>

/* As PAPI_set_opt() and PAPI_get_opt(), with a `value` that is not null. */
int set_option_change(int option, const PAPI_option_t *value);
int set_option_get(int option, PAPI_option_t *value);

/* These return the part that can be counted here, or refuse. */
int usable_domain(int domain);
int usable_granularity(int granularity);

#endif
