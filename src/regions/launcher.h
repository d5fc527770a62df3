/* Which launcher started this process, and as which rank of how many. */
#ifndef TARE_REGIONS_LAUNCHER_H
#define TARE_REGIONS_LAUNCHER_H

#include "regions/format.h"

/* Fills in `rank`, `job_size`, `launch`, `run` and `run_may_repeat`. `boot` must be set. */
void launcher_identify(struct file_header *header);

#endif
