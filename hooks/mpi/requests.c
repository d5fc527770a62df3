#include "mpi/requests.h"

#include <sched.h>
#include <stdlib.h>

enum { BUCKET_BITS = 12 };

struct persistent {
  struct persistent *next;
  word handle;
  uint64_t bytes;
  int index; /* in the program's array, while it is taken */
};

static struct persistent *buckets[1 << BUCKET_BITS];
static bool is_locked;

static __attribute__((cold, noinline)) void wait_for_lock(void) {
  while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE)) sched_yield();
}

/* It is held for a few loads, and a mutex would cost more than those. */
static inline void lock(void) {
  if (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE)) wait_for_lock();
}

static inline void unlock(void) {
  __atomic_clear(&is_locked, __ATOMIC_RELEASE);
}

static struct persistent **bucket_of(word handle) {
  return &buckets[(uint32_t)handle * 0x9e3779b1U >> (32 - BUCKET_BITS)];
}

static inline struct persistent *take(word handle) {
  lock();
  struct persistent **link = bucket_of(handle);
  while (*link && (*link)->handle != handle) link = &(*link)->next;
  struct persistent *entry = *link;
  if (entry) *link = entry->next;
  unlock();
  return entry;
}

static inline void put(struct persistent *entry, word handle) {
  struct persistent **bucket = bucket_of(handle);
  entry->handle = handle;
  lock();
  entry->next = *bucket;
  *bucket = entry;
  unlock();
}

struct persistent *request_take(word request) {
  return request ? take(handle_at(request, 0)) : NULL;
}

uint64_t request_put_back(struct persistent *taken, word request) {
  if (!taken) return 0;
  put(taken, handle_at(request, 0));
  return taken->bytes;
}

void request_forget(word request) {
  free(request_take(request));
}

void request_remember(word request, uint64_t bytes) {
  request_forget(request); /* its handle's last owner may have ended where no wrapper saw it */
  struct persistent *entry = bytes ? malloc(sizeof *entry) : NULL;
  if (!entry) return;
  entry->bytes = bytes;
  put(entry, handle_at(request, 0));
}

struct persistent *requests_take(word requests, int count) {
  struct persistent *taken = NULL;
  for (int i = 0; requests && i < count; i++) {
    struct persistent *entry = take(handle_at(requests, i));
    if (!entry) continue;
    entry->index = i;
    entry->next = taken;
    taken = entry;
  }
  return taken;
}

uint64_t requests_put_back(struct persistent *taken, word requests) {
  uint64_t bytes = 0;
  while (taken) {
    struct persistent *entry = taken;
    taken = entry->next;
    bytes += entry->bytes;
    put(entry, handle_at(requests, entry->index));
  }
  return bytes;
}
