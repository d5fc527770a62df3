#include "sampling/marks/counter_list.h"

#include <stdlib.h>

/* A set takes tens of microseconds to close, and one mark must not pay for a thousand. */
enum { MOST_CLOSED_AT_ONCE = 8 };

static const uint32_t threads_have_counters = THREADS_HAVE_COUNTERS;

static struct lock counter_list_lock;
static struct own_area *own;
static struct counter_list_entry *entries, *inherited;

static void free_inherited(void) {
  for (struct counter_list_entry *entry = __atomic_exchange_n(&inherited, NULL, __ATOMIC_RELAXED),
                                 *next;
       entry; entry = next) {
    next = entry->next;
    if (entry->set != &meter_closed) tare_close(entry->set);
    free(entry);
  }
}

void counter_list_add(struct own_area *area, struct counter_list_entry *entry, uint32_t counting,
                      struct tare_set *set) {
  free_inherited();
  lock_take(&counter_list_lock);
  own = area;
  entry->counting = counting, entry->set = set;
  entry->next = entries, entry->link = &entries;
  if (entries) entries->link = &entry->next;
  entries = entry;
  __atomic_store_n(&own->recording_word, &threads_have_counters, __ATOMIC_RELEASE);
  lock_release(&counter_list_lock);
}

/* Returns the set, or NULL. */
static struct tare_set *take_off(struct counter_list_entry *entry) {
  struct tare_set *set = entry->set;
  *entry->link = entry->next;
  if (entry->next) entry->next->link = entry->link;
  entry->counting = 0, entry->set = &meter_closed;
  if (!entries)
    __atomic_store_n(&own->recording_word, &own->area.header->recording, __ATOMIC_RELEASE);
  return set == &meter_closed ? NULL : set;
}

void counter_list_remove(struct counter_list_entry *entry) {
  lock_take(&counter_list_lock);
  struct tare_set *set = entry->counting ? take_off(entry) : NULL;
  __atomic_store_n(&entry->is_expired, 0, __ATOMIC_RELAXED);
  lock_release(&counter_list_lock);
  tare_close(set);
}

void counter_list_close_idle(void) {
  struct tare_set *sets[MOST_CLOSED_AT_ONCE];
  size_t count = 0;
  if (!lock_try(&counter_list_lock)) return;
  for (struct counter_list_entry *entry = entries, *next; entry && count < MOST_CLOSED_AT_ONCE;
       entry = next) {
    next = entry->next;
    __atomic_store_n(&entry->is_expired, 1, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&entry->is_held, __ATOMIC_SEQ_CST)) sets[count++] = take_off(entry);
  }
  lock_release(&counter_list_lock);
  while (count) tare_close(sets[--count]);
}

/* The memory waits until the child counts, as the allocator may not work yet. */
void counter_list_forget(void) {
  if (counter_list_lock.holder) entries = NULL; /* it was being changed */
  counter_list_lock = (struct lock){0};
  while (entries) {
    struct counter_list_entry *entry = entries;
    entries = entry->next;
    if (entry->set != &meter_closed && !request_set_close_in_child(entry->set))
      entry->set = &meter_closed;
    entry->next = inherited;
    inherited = entry;
  }
}
