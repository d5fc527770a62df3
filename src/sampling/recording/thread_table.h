/* Finds what is kept about a thread. Each item starts with a struct thread_key. */
#ifndef TARE_SAMPLING_RECORDING_THREAD_TABLE_H
#define TARE_SAMPLING_RECORDING_THREAD_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { THREAD_BUCKETS = 4096 };

struct thread_key {
  struct thread_key *next;
  int32_t pid, tid;
};

struct thread_table {
  size_t count;
  struct thread_key *buckets[THREAD_BUCKETS];
};

static inline void *thread_table_find(const struct thread_table *table, int32_t pid, int32_t tid) {
  struct thread_key *key = table->buckets[(uint32_t)tid % THREAD_BUCKETS];
  while (key && (key->tid != tid || key->pid != pid)) key = key->next;
  return key;
}

/* Gives a zeroed item of `size` bytes, or NULL if memory ran out. */
void *thread_table_add(struct thread_table *table, int32_t pid, int32_t tid, size_t size);

/* Frees the items for which `keeps` is false, or all if it is NULL. */
void thread_table_filter(struct thread_table *table, bool (*keeps)(void *item, void *context),
                         void *context);

#endif
