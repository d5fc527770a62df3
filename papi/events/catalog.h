/* What can be counted here, from libtare's catalog. */
#ifndef TARE_PAPI_CATALOG_H
#define TARE_PAPI_CATALOG_H

#include <stdbool.h>
#include <tare/events.h>

/* An event's place in a catalog. */
struct listed {
  const struct tare_catalog *catalog;
  int index;
};

/* Each returns PAPI_OK or refuses, and comes before the calls that use its list. */
int presets_prepare(void);
int natives_prepare(void);

/* A preset's entry is there whether or not it can be counted. */
const struct tare_entry *preset_entry(int code, struct listed *listed);

bool preset_is_available(int code);

/* These give a native event's code, or 0 past the end. With an `after` of 0, the first. */
int native_next_event(int component, int after);
int native_next_mask(int after);

/* A listed native event's description, or NULL. `*of_event` is that of a mask's event, or NULL. */
const char *native_description(int code, const char **of_event);

#endif
