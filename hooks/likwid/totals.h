/* A region's totals in the calling thread, as LIKWID would give them. They are read from the
 * process's region file, so that marks need not keep a second set. */
#ifndef TARE_HOOKS_LIKWID_TOTALS_H
#define TARE_HOOKS_LIKWID_TOTALS_H

#include <stddef.h>
#include <stdint.h>
#include <tare/region.h>

struct totals {
  int64_t calls, ns;
};

/* Since the last reset. They are zero if the file cannot say. */
struct totals totals_of(const char *tag, size_t length);

/* Takes this much off the region's totals from now on. */
void totals_leave_out(const struct tare_region *region, struct totals part);

#endif
