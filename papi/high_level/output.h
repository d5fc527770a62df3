/* The life of a process's output, from its first mark to its exit. */
#ifndef TARE_PAPI_HIGH_LEVEL_OUTPUT_H
#define TARE_PAPI_HIGH_LEVEL_OUTPUT_H

/* Sets the regions up, unless that is done. Returns PAPI_OK or refuses. */
int output_prepare(void);

#endif
