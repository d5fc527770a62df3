/* Remembers the files of sysfs that are fixed from boot on: a core PMU's type, formats and events.
 * Its CPUs and settings change, and other PMUs come and go with their modules, so those are always
 * read afresh. So is whatever could not be read. */
#ifndef TARE_KERNEL_FIXED_FILES_H
#define TARE_KERNEL_FIXED_FILES_H

#include "support/slice.h"

bool file_is_fixed(const char *path);

/* What was kept for the path, or a slice whose text is NULL. */
struct slice fixed_file_find(const char *path);

/* Keeps a copy until the process ends, unless memory is short. */
void fixed_file_keep(const char *path, struct slice contents);

#endif
