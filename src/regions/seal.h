/* The check on a finished region file. */
#ifndef TARE_REGIONS_SEAL_H
#define TARE_REGIONS_SEAL_H

#include <stddef.h>
#include <stdint.h>

/* The CRC-32 of the file's `used` bytes, without those of the seal itself, and its complement in
 * the upper half. No flipped bit makes that 0, which would pass for an unfinished file. */
uint64_t seal_of(const void *file, size_t used);

/* For a file that is in several pieces. */
uint64_t seal_with(uint64_t seal, const void *more, size_t size);

#endif
