#include "sampling/own_roster.h"

#include <stdlib.h>

/* A set takes tens of microseconds to close, and one mark must not pay for a thousand. */
enum { MOST_SWEPT = 8 };

static const uint32_t counting_gate = GATE_COUNTING;

static struct lock roster_lock;
static struct own_area *own;
static struct roster_entry *entries, *inherited;

static void free_inherited(void) {
  for (struct roster_entry *entry = __atomic_exchange_n(&inherited, NULL, __ATOMIC_RELAXED), *next;
       entry; entry = next) {
    next = entry->next;
    if (entry->set != &meter_closed) tare_close(entry->set);
    free(entry);
  }
}

void roster_add(struct own_area *area, struct roster_entry *entry, uint32_t counting,
                struct tare_set *set) {
  free_inherited();
  lock_take(&roster_lock);
  own = area;
  entry->counting = counting, entry->set = set;
  entry->next = entries, entry->link = &entries;
  if (entries) entries->link = &entry->next;
  entries = entry;
  __atomic_store_n(&own->gate, &counting_gate, __ATOMIC_RELEASE);
  lock_release(&roster_lock);
}

/* Returns the set, or NULL. */
static struct tare_set *take_off(struct roster_entry *entry) {
  struct tare_set *set = entry->set;
  *entry->link = entry->next;
  if (entry->next) entry->next->link = entry->link;
  entry->counting = 0, entry->set = &meter_closed;
  if (!entries) __atomic_store_n(&own->gate, &own->area.header->recording, __ATOMIC_RELEASE);
  return set == &meter_closed ? NULL : set;
}

void roster_remove(struct roster_entry *entry) {
  lock_take(&roster_lock);
  struct tare_set *set = entry->counting ? take_off(entry) : NULL;
  __atomic_store_n(&entry->is_swept, 0, __ATOMIC_RELAXED);
  lock_release(&roster_lock);
  tare_close(set);
}

void roster_sweep(void) {
  struct tare_set *sets[MOST_SWEPT];
  size_t count = 0;
  if (!lock_try(&roster_lock)) return;
  for (struct roster_entry *entry = entries, *next; entry && count < MOST_SWEPT; entry = next) {
    next = entry->next;
    __atomic_store_n(&entry->is_swept, 1, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&entry->is_held, __ATOMIC_SEQ_CST)) sets[count++] = take_off(entry);
  }
  lock_release(&roster_lock);
  while (count) tare_close(sets[--count]);
}

/* The memory waits until the child counts, as the allocator may not work yet. */
void roster_forget(void) {
  if (roster_lock.holder) entries = NULL; /* it was being changed */
  roster_lock = (struct lock){0};
  while (entries) {
    struct roster_entry *entry = entries;
    entries = entry->next;
    if (entry->set != &meter_closed && !exact_disinherit(entry->set)) entry->set = &meter_closed;
    entry->next = inherited;
    inherited = entry;
  }
}
