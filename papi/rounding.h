#ifndef TARE_PAPI_ROUNDING_H
#define TARE_PAPI_ROUNDING_H

#include <stdint.h>
#include <tare/tare.h>

/* The nearest count, or TARE_MISSING if that is too large. llround() would make whoever links
 * libpapi.a add -lm. */
static inline int64_t rounded(double value) {
  if (!(value > -0x1p63 && value < 0x1p63)) return TARE_MISSING;
  return (int64_t)(value < 0 ? value - 0.5 : value + 0.5);
}

#endif
