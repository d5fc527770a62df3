/* The kernel's clock source, and what it says about x86's time-stamp counter. */
#ifndef TARE_KERNEL_CLOCK_SOURCE_H
#define TARE_KERNEL_CLOCK_SOURCE_H

#include <stdbool.h>

enum { CLOCK_SOURCE_SIZE = 32 };

/* Gives "" if it cannot be read. */
void clock_source_name(char name[CLOCK_SOURCE_SIZE]);

/* Whether the kernel has found that the TSC runs evenly, and alike on every CPU. */
bool clock_source_tsc_is_stable(void);

/* Why the TSC cannot be tare's clock while the kernel's has this name, or NULL if it can. */
const char *clock_source_tsc_obstacle(const char *name);

#endif
