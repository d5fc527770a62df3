/* From a program's text to a region's handle. tare_region_handle() reads a name a byte at a time,
 * which is too slow for every call. */
#ifndef TARE_HOOKS_LABELS_H
#define TARE_HOOKS_LABELS_H

#include <stddef.h>
#include <tare/region.h>

/* The text need not end in a zero. NULL if memory ran out, which a mark takes for a dropped region.
 */
const struct tare_region *label_region(const char *text, size_t length);

/* The same, and quicker for text that is mostly at one address, as a constant is. */
const struct tare_region *label_region_of_constant(const char *text, size_t length);
const struct tare_region *label_region_of_string(const char *text);

#endif
