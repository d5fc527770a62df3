/* Unpacks DEFLATE data (RFC 1951). The library may need nothing but libc, so zlib is out. */
#ifndef TARE_EVENTS_INFLATE_H
#define TARE_EVENTS_INFLATE_H

#include "support/arena.h"
#include "support/span.h"

/* Gives the `size` bytes that `packed` stands for. Empty if it does not, or if memory ran out. */
struct span inflate_into(struct arena *arena, struct span packed, size_t size);

#endif
