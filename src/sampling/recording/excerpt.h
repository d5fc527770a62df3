/* What a window held at one time, which can be written out as a recording of its own. */
#ifndef TARE_SAMPLING_RECORDING_EXCERPT_H
#define TARE_SAMPLING_RECORDING_EXCERPT_H

#include "sampling/recording/window.h"

/* The window's newest chunk must have a block. `next` is the one that would follow it. */
int excerpt_make(struct tare_excerpt **result, const struct window *window, struct block next,
                 const struct tare_sampling *sampling);

#endif
