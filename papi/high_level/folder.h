/* papi_hl_output, which holds nothing but finished JSON, and papi_hl_output.tare beside it, where
 * each process keeps its region file until then. Many processes share both, without a lock. */
#ifndef TARE_PAPI_HIGH_LEVEL_FOLDER_H
#define TARE_PAPI_HIGH_LEVEL_FOLDER_H

#include <stdbool.h>
#include <tare/region_file.h>

/* Settles where the output goes. Returns the folder for region files, or NULL without memory. */
const char *folder_choose(void);

/* Renames the folder if another run left it. */
void folder_retire_older(const struct tare_region_process *process);

/* Writes the JSON under a name that is free, or says why it cannot. */
bool folder_publish(const struct tare_region_file *file, const char *region_file, bool is_forked);

void folder_drop_pending(const char *region_file);

#endif
