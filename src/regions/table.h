/* A hash table in which a key has two possible places, so that every lookup does the same work.
 * That lets one measurement stand for the cost of all marks. */
#ifndef TARE_REGIONS_TABLE_H
#define TARE_REGIONS_TABLE_H

#include <stdbool.h>
#include <stdint.h>

struct table_entry {
  uint64_t key;
  void *value; /* NULL if the place is empty */
};

struct table {
  struct table_entry *entries;
  uint64_t shift;      /* 64 less the bits of an index */
  uint64_t multiplier; /* TABLE_MULTIPLIER, which is quicker to load than to spell out */
};

extern struct table_entry table_no_entries[2] __attribute__((visibility("hidden")));
#define EMPTY_TABLE \
  { table_no_entries, 63, TABLE_MULTIPLIER }

#define TABLE_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* Makes a base for keys out of a small number. */
static inline uint64_t table_scramble(uint64_t number) {
  number *= TABLE_MULTIPLIER;
  number = (number ^ number >> 32) * TABLE_MULTIPLIER;
  return number ^ number >> 29;
}

static inline struct table_entry *table_place(const struct table *table, uint64_t key, int which) {
  return &table->entries[key * table->multiplier << (which ? 24 : 0) >> table->shift];
}

/* The place that holds the key, if either does. */
static inline const struct table_entry *table_probe(const struct table *table, uint64_t key) {
  const struct table_entry *first = table_place(table, key, 0);
  const struct table_entry *second = table_place(table, key, 1);
  __asm__("" : "+r"(second)); /* or x86-64 works it out only on a branch */
  const struct table_entry *entry = first->key == key ? first : second;
  __asm__("" : "+r"(entry)); /* keeps the choice a select, not a branch */
  return entry;
}

static inline void *table_find(const struct table *table, uint64_t key) {
  const struct table_entry *entry = table_probe(table, key);
  return entry->key == key ? entry->value : (void *)0;
}

/* The key must be new. False, with the table as it was, if memory ran out. */
bool table_insert(struct table *table, uint64_t key, void *value);

void table_clear(struct table *table);

#endif
