/* The rapl and powercap events of PAPI_EVENTS. tare's regions cannot count one package alone, so
 * these are read beside each mark, and their totals stay in memory until exit. */
#ifndef TARE_PAPI_HIGH_LEVEL_ENERGIES_H
#define TARE_PAPI_HIGH_LEVEL_ENERGIES_H

#include <tare/region.h>
#include <tare/region_file.h>

/* Returns PAPI_OK or refuses. */
int energies_start(void);

/* For just after a region has begun. Returns PAPI_OK or refuses. */
int energies_begin(const char *region);

/* For just after `call` has ended. */
void energies_end(const struct tare_region_call *call);

/* For each of the file's paths, a value for each of settings.energies. The caller frees them. */
struct tare_region_value *energies_of(const struct tare_region_file *file);

/* For a forked child, whose paths are others. */
void energies_forget(void);

#endif
