/* What PAPI_hl_read() and "=instant" add to a region's totals. These stay in memory until exit. */
#ifndef TARE_PAPI_HIGH_LEVEL_READINGS_H
#define TARE_PAPI_HIGH_LEVEL_READINGS_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_READS = 1000 }; /* in one call of a region */

/* Of one call path. Row 0 has the levels at its latest end. Row N has the Nth read of each call,
 * added up over the calls; for a level, it has the latest. */
struct readings {
  uint64_t path;
  uint64_t call; /* in which the latest read was */
  size_t reads_in_call;
  size_t columns, rows;
  int64_t *values;
};

/* These return PAPI_OK or refuse. The second also ends the region. */
int readings_take(const char *region);
int readings_end(const char *region);

/* NULL if the path has none. The caller holds the library's lock. */
const struct readings *readings_of(uint64_t path);

/* For a forked child, whose paths are others. */
void readings_forget(void);

#endif
