/* Events' codes and names. A native name gets its code when it is first seen, and keeps it for as
 * long as the process lives. */
#ifndef TARE_PAPI_NAMES_H
#define TARE_PAPI_NAMES_H

/* The name for libtare's lists, or NULL if `code` is no event's. */
const char *event_name(int code);

/* Returns PAPI_OK, or refuses a code that is no event's. */
int event_check(int code);

/* Gives a name's code, which is new if need be. Returns PAPI_OK or refuses. */
int native_code(const char *name, int component, int *code);

#endif
