/* The program's standard streams, which may be closed, reused for data, or a broken pipe. */
#ifndef TARE_REGIONS_STANDARD_STREAMS_H
#define TARE_REGIONS_STANDARD_STREAMS_H

#include <sys/types.h>

/* As open(), but never gives 0, 1 or 2, where another thread's input or output would find it. */
int open_past_standard_streams(const char *path, int flags, mode_t mode);

#endif
