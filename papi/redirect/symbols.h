/* The symbols of an object that is mapped but not yet relocated, where dlsym() cannot look. */
#ifndef TARE_PAPI_REDIRECT_SYMBOLS_H
#define TARE_PAPI_REDIRECT_SYMBOLS_H

#include <link.h>
#include <stdbool.h>

bool object_defines(const struct link_map *map, const char *name)
    __attribute__((visibility("hidden")));

#endif
