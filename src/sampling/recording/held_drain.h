/* The records of one drain, kept so that they can be sorted. */
#ifndef TARE_SAMPLING_RECORDING_HELD_DRAIN_H
#define TARE_SAMPLING_RECORDING_HELD_DRAIN_H

#include "sampling/format.h"
#include "support/grow.h"

struct held_record {
  struct tare_record record;
  uint32_t start; /* of its own fields in the drain's bytes; also the order of arrival */
  uint32_t length : 31;
  uint32_t is_restated : 1;
};

struct held_drain {
  struct held_record *records;
  unsigned char *bytes;
  size_t count, capacity, next, used, room;
  bool has_restated;
  bool follows_damage; /* so all of the drain before comes first, whatever the times */
};

/* NULL if memory ran out. */
static inline struct held_record *held_drain_add(struct held_drain *drain,
                                                 const struct tare_record *record,
                                                 const unsigned char *fields, size_t length) {
  if (!GROW(drain->records, drain->capacity, drain->count + 1) ||
      !GROW(drain->bytes, drain->room, drain->used + length + 1))
    return NULL;
  memcpy(drain->bytes + drain->used, fields, length);
  struct held_record *held = &drain->records[drain->count++];
  *held = (struct held_record){*record, (uint32_t)drain->used, (uint32_t)length, false};
  drain->used += length + 1;
  return held;
}

/* A longer drain is sorted in parts. */
static inline bool held_drain_is_full(const struct held_drain *drain) {
  return drain->count >= 1 << 20 || drain->used >= 64 << 20;
}

void held_drain_sort(struct held_drain *drain);
void held_drain_empty(struct held_drain *drain);
void held_drain_free(struct held_drain *drain);

#endif
