#include "support/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

union arena_block {
  union arena_block *next;
  max_align_t alignment;
};

enum { FIRST_CAPACITY = 4 };

void *arena_take(struct arena *arena, size_t size) {
  /* Not calloc(), which in glibc passes over the thread's cache of free blocks. */
  union arena_block *block = malloc(sizeof *block + size);
  if (!block) {
    arena->exhausted = true;
    return NULL;
  }
  block->next = arena->blocks;
  arena->blocks = block;
  return memset(block + 1, 0, size);
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size) {
  bool full = count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
  if (items && !full) return items;
  void *larger = arena_take(arena, (full ? 2 * count : FIRST_CAPACITY) * item_size);
  if (larger && items) memcpy(larger, items, count * item_size);
  return larger;
}

const char *arena_copy(struct arena *arena, const char *text, size_t length) {
  char *copy = length ? arena_take(arena, length + 1) : NULL;
  return copy ? memcpy(copy, text, length) : "";
}

const char *arena_print(struct arena *arena, const char *format, ...) {
  char usual[256];
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(usual, sizeof usual, format, arguments);
  va_end(arguments);
  if ((size_t)length < sizeof usual) return arena_copy(arena, usual, (size_t)length);
  char *text = length > 0 ? arena_take(arena, (size_t)length + 1) : NULL;
  if (!text) return "";
  va_start(arguments, format);
  vsnprintf(text, (size_t)length + 1, format, arguments);
  va_end(arguments);
  return text;
}

void arena_free(struct arena *arena) {
  while (arena->blocks) {
    union arena_block *next = arena->blocks->next;
    free(arena->blocks);
    arena->blocks = next;
  }
}
