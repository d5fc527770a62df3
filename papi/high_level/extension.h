/* The "tare" member of the JSON: all that the region file knew, for `tare report`. */
#ifndef TARE_PAPI_HIGH_LEVEL_EXTENSION_H
#define TARE_PAPI_HIGH_LEVEL_EXTENSION_H

#include <tare/region_file.h>

#include "high_level/json.h"

/* `energies` is what energies_of() gives. */
void extension_write(struct json *json, const struct tare_region_file *file,
                     const struct tare_region_value *energies);

#endif
