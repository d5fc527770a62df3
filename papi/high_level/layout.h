/* A process's regions as JSON. docs/formats.md describes it. */
#ifndef TARE_PAPI_HIGH_LEVEL_LAYOUT_H
#define TARE_PAPI_HIGH_LEVEL_LAYOUT_H

#include <stdbool.h>
#include <stdio.h>
#include <tare/region_file.h>

/* Returns false, with errno set, if it fails. */
bool layout_write(FILE *out, const struct tare_region_file *file);

#endif
