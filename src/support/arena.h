/* Memory that is freed all at once. */
#ifndef TARE_SUPPORT_ARENA_H
#define TARE_SUPPORT_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. `exhausted` stays set once memory has run out, so one check at the end will do. */
struct arena {
  union arena_block *blocks;
  bool exhausted;
};

/* Zeroed memory, or NULL. */
void *arena_take(struct arena *arena, size_t size);

/* Makes room for item number `count` in an array that only this call has grown. Returns the array,
 * which may have moved, or NULL. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size);

/* These give "" if memory runs out. */
const char *arena_copy(struct arena *arena, const char *text, size_t length);
const char *arena_print(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void arena_free(struct arena *arena);

#endif
