#include "regions/table.h"

#include <stdlib.h>

enum { MOST_MOVES = 48, FIRST_BITS = 5, MOST_BITS = 26 };

struct table_entry table_no_entries[2];

static void swap(struct table_entry *a, struct table_entry *b) {
  struct table_entry kept = *a;
  *a = *b;
  *b = kept;
}

/* Pushes occupants to their other places. Undoes it all if that finds no empty one. */
static bool place(struct table *table, struct table_entry entry) {
  struct table_entry *moves[MOST_MOVES], *next = table_place(table, entry.key, 0);
  for (int move = 0; move < MOST_MOVES; move++) {
    swap(moves[move] = next, &entry);
    if (!entry.value) return true;
    next = table_place(table, entry.key, table_place(table, entry.key, 0) == next);
  }
  for (int move = MOST_MOVES; move > 0; move--) swap(moves[move - 1], &entry);
  return false;
}

void table_clear(struct table *table) {
  if (table->entries != table_no_entries) free(table->entries);
  *table = (struct table)EMPTY_TABLE;
}

bool table_insert(struct table *table, uint64_t key, void *value) {
  struct table_entry entry = {key, value};
  bool empty = table->entries == table_no_entries;
  if (!empty && place(table, entry)) return true;
  unsigned old_bits = 64 - (unsigned)table->shift;
  for (unsigned bits = empty ? FIRST_BITS : old_bits + 1; bits <= MOST_BITS; bits++) {
    struct table larger = {calloc((size_t)1 << bits, sizeof entry), 64 - bits, TABLE_MULTIPLIER};
    if (!larger.entries) return false;
    bool fits = place(&larger, entry);
    for (size_t i = 0; fits && i < (size_t)1 << old_bits; i++)
      fits = !table->entries[i].value || place(&larger, table->entries[i]);
    table_clear(fits ? table : &larger);
    if (fits) {
      *table = larger;
      return true;
    }
  }
  return false;
}
