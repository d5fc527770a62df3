/* Turns the entries of one slot into records, with the ids of the recorder's namespace. */
#ifndef TARE_SAMPLING_SLOT_READER_H
#define TARE_SAMPLING_SLOT_READER_H

#include "sampling/mark_extras.h"
#include "sampling/marks/socket.h"
#include "sampling/pairing.h"
#include "sampling/processes/ids.h"
#include "sampling/timeline.h"

/* What all of a recorder's slots share. */
struct mark_intake {
  struct family *family;
  const struct timeline *timeline;
  struct sink *sink;
  uint64_t pid_namespace;
  struct known_threads known_threads;
  uint32_t unnamed_threads;
  uint32_t event_count; /* for each request */
  uint64_t count_stamp; /* of the area that is being read */
  /* Since the caller last zeroed them. */
  double fullest;
  uint64_t first_marks, usages, kind_entries, counted_requests;
};

/* Where an area came from. */
struct area_origin {
  pid_t maker;                   /* 0 if it is the recorder */
  struct mark_greeting greeting; /* zero unless the maker sent it */
};

/* Kept here, where the program cannot change it. */
struct slot_reader {
  struct mark_slot *slot;
  uint64_t tail, mask;
  struct pairing pairing;
  enum request_state first_state;
  uint64_t pid_namespace;
  pid_t first_tid;
  pid_t pid;       /* 0 if it is in another namespace, and has not been found */
  pid_t inner_pid; /* 0 unless it is in another namespace */
  bool is_ignored, ticks_are_cycles;
  bool has_mark; /* the last entry was one, to which a reading can belong */
  bool has_half_usage;
  struct mark_entry half_usage;
  struct mark_extras extras;
  uint64_t drops_counted, drops_placed;
};

/* A slot from before this recording holds old marks, which are skipped. */
void slot_reader_start(struct slot_reader *reader, struct mark_intake *intake,
                       const struct area_origin *origin, struct mark_slot *slot, uint32_t capacity,
                       bool is_old);

static inline bool slot_reader_is_nameless(const struct slot_reader *reader) {
  return reader->inner_pid && !reader->pid;
}

/* Looks again for a nameless slot's process, which the family may have taken in since. */
bool slot_reader_identify(struct slot_reader *reader, struct mark_intake *intake,
                          const struct area_origin *origin);

static inline bool slot_reader_has_news(const struct slot_reader *reader) {
  return __atomic_load_n(&reader->slot->head, __ATOMIC_RELAXED) != reader->tail ||
         __atomic_load_n(&reader->slot->dropped, __ATOMIC_RELAXED) != reader->drops_counted;
}

/* The last reading also tells of marks that were dropped at the very end. */
void slot_reader_read(struct slot_reader *reader, struct mark_intake *intake, bool is_last);

#endif
