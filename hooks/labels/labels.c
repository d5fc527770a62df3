#include "labels/labels.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKET_BITS = 12, RECENT = 1024 };

/* Never changed or freed, so threads need no lock. */
struct label {
  const struct label *next;
  const struct tare_region *region;
  size_t length;
  char text[];
};

static uint64_t mix(uint64_t hash, const char *bytes, size_t size) {
  uint64_t word = 0;
  memcpy(&word, bytes, size);
  return (hash + word) * UINT64_C(0x9e3779b97f4a7c15);
}

/* The last piece may overlap the one before. Only the upper bits depend on every byte. */
static uint64_t hash_of(const char *text, size_t length) {
  uint64_t hash = length;
  if (length < 4) {
    for (size_t at = 0; at < length; at++) hash = mix(hash, text + at, 1);
    return hash;
  }
  if (length < 8) return mix(mix(hash, text, 4), text + length - 4, 4);
  const char *last = text + length - 8;
  for (; text < last; text += 8) hash = mix(hash, text, 8);
  return mix(hash, last, 8);
}

__attribute__((noinline)) static const struct label *add(const struct label **bucket,
                                                         const char *text, size_t length) {
  int saved_errno = errno;
  struct label *label = calloc(1, sizeof *label + length + 1);
  const struct tare_region *region =
      label ? tare_region_handle(memcpy(label->text, text, length)) : NULL;
  if (!region) free(label);
  errno = saved_errno;
  if (!region) return NULL;
  label->region = region;
  label->length = length;
  label->next = __atomic_load_n(bucket, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(bucket, &label->next, label, true, __ATOMIC_ACQ_REL,
                                      __ATOMIC_RELAXED)) {
  }
  return label;
}

static bool has_text(const struct label *label, const char *text, size_t length) {
  return label->length == length && memcmp(label->text, text, length) == 0;
}

static inline const struct label *find(const char *text, size_t length) {
  static const struct label *buckets[1 << BUCKET_BITS];
  const struct label **bucket = &buckets[hash_of(text, length) >> (64 - BUCKET_BITS)];
  const struct label *label = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
  while (label && !has_text(label, text, length)) label = label->next;
  return label ? label : add(bucket, text, length);
}

const struct tare_region *label_region(const char *text, size_t length) {
  const struct label *label = find(text, length);
  return label ? label->region : NULL;
}

/* The label that was last found at an address, or at one like it. */
static const struct label **recent_at(const char *text) {
  static const struct label *recent[RECENT];
  return &recent[(uintptr_t)text % RECENT];
}

__attribute__((noinline)) static const struct tare_region *find_for_next_time(const char *text,
                                                                              size_t length) {
  const struct label *label = find(text, length);
  __atomic_store_n(recent_at(text), label, __ATOMIC_RELEASE);
  return label ? label->region : NULL;
}

const struct tare_region *label_region_of_constant(const char *text, size_t length) {
  const struct label *label = __atomic_load_n(recent_at(text), __ATOMIC_ACQUIRE);
  return label && has_text(label, text, length) ? label->region : find_for_next_time(text, length);
}

const struct tare_region *label_region_of_string(const char *text) {
  const struct label *label = __atomic_load_n(recent_at(text), __ATOMIC_ACQUIRE);
  return label && strcmp(label->text, text) == 0 ? label->region
                                                 : find_for_next_time(text, strlen(text));
}
