/* Who this process is: its host, command, MPI rank and job. */
#ifndef TARE_REGIONS_PROCESS_IDENTITY_H
#define TARE_REGIONS_PROCESS_IDENTITY_H

#include "regions/format.h"

/* Fills in a whole header. */
void identify_process(struct file_header *header);

int64_t wall_clock_ns(void);

#endif
