/* Arrays that double as they fill. */
#ifndef TARE_SUPPORT_GROW_H
#define TARE_SUPPORT_GROW_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool grow_array(void *pointer, size_t *capacity, size_t wanted, size_t item_size) {
  void *items;
  memcpy(&items, pointer, sizeof items);
  if (!(items = reallocarray(items, 2 * wanted, item_size))) return false;
  memcpy(pointer, &items, sizeof items);
  *capacity = 2 * wanted;
  return true;
}

/* Makes room for `wanted` items. False, with the array as it was, if memory ran out. */
#define GROW(items, capacity, wanted) \
  ((wanted) <= (capacity) || grow_array(&(items), &(capacity), (wanted), sizeof *(items)))

#endif
