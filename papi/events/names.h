/* Events' codes and names. A native name gets its code when it is first seen, and keeps it for as
 * long as the process lives. */
#ifndef TARE_PAPI_NAMES_H
#define TARE_PAPI_NAMES_H

#include <stdbool.h>
#include <tare/events.h>

/* The event's name, or NULL if `code` is no event's. */
const char *event_name(int code);

/* PAPI's names may say where to count, as in "NAME:cpu=2"; libtare's do not. This copies a name
 * without that, and returns the CPU or -1. `plain` has room for the whole name. */
int name_take_cpu(const char *name, char *plain);

/* Cuts libpfm4's "pinned" out of a name. PAPI takes it, but pins a whole set or none of it. */
void name_drop_pinning(char *name);

/* Returns PAPI_OK, or refuses a code that is no event's. */
int event_check(int code);

/* Gives a name's code, which is new if need be. Returns PAPI_OK or refuses. */
int native_code(const char *name, int component, int *code);

int native_code_count(void);

/* tare_catalog_describe() for one name, with nothing opened. */
int event_describe(const char *name, struct tare_catalog **catalog);

/* Whether the value is worked out by a formula, and is not simply one event's count. */
bool event_is_derived(int code);

#endif
