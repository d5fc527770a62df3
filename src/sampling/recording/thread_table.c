#include "sampling/recording/thread_table.h"

#include <stdlib.h>

void *thread_table_add(struct thread_table *table, int32_t pid, int32_t tid, size_t size) {
  struct thread_key **bucket = &table->buckets[(uint32_t)tid % THREAD_BUCKETS];
  struct thread_key *key = calloc(1, size);
  if (!key) return NULL;
  *key = (struct thread_key){*bucket, pid, tid};
  table->count++;
  return *bucket = key;
}

void thread_table_filter(struct thread_table *table, bool (*keeps)(void *item, void *context),
                         void *context) {
  for (size_t i = 0, left = table->count; left; i++) {
    for (struct thread_key **link = &table->buckets[i]; *link; left--) {
      struct thread_key *key = *link;
      if (keeps && keeps(key, context)) {
        link = &key->next;
        continue;
      }
      *link = key->next;
      table->count--;
      free(key);
    }
  }
}
