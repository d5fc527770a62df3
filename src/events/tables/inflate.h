/* Unpacks DEFLATE data (RFC 1951). The library may need nothing but libc, so zlib is out. */
#ifndef TARE_EVENTS_INFLATE_H
#define TARE_EVENTS_INFLATE_H

#include "support/arena.h"
#include "support/slice.h"

/* Gives the `size` bytes that `packed` stands for. Empty if it does not, or if memory ran out. */
struct slice inflate_into(struct arena *arena, struct slice packed, size_t size);

#endif
