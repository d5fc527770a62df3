/* An area is the shared memory that a program's threads log their marks in, and a recorder reads.
 *
 * It is a sealed memory file: a header, then a slot for each thread. Either side may make it, and
 * the other finds it among the maker's descriptors in /proc. A recorder holds a lock on the file,
 * which the kernel drops if the recorder dies. Neither side trusts what the other wrote.
 *
 * A program that is linked statically keeps the layout that it was built with. So the layout only
 * grows, by extensions. These lie in bytes that older programs leave zero. A program uses them only
 * if its recorder knows them. */
#ifndef TARE_SAMPLING_MARKS_AREA_H
#define TARE_SAMPLING_MARKS_AREA_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <tare/sample.h>

#include "support/error.h"

enum { MAX_MARK_SLOTS = 4096, DEFAULT_MARK_CAPACITY = 1 << 16, MAX_MARK_CAPACITY = 1 << 24 };
enum { MAX_REQUEST_EVENTS = 8, MAX_REQUEST_LIST = 1024 };

/* What `recording` holds. Later values number the recordings, so that threads notice a new one. */
enum { NOT_RECORDING, RECORDING_PLAIN /* the recorder knows no extension */, RECORDING_EXTENDED };

enum mark_kind {
  MARK_BEGIN,
  MARK_END,
  MARK_PAUSE,
  MARK_RESUME,
  MARK_GAP, /* `id` is the slot's `dropped` */
  /* Extensions, which have no time. */
  MARK_THREAD,   /* the thread `id` has taken over the ring */
  MARK_USAGE,    /* at the mark before: CPU time in place of ticks, and faults */
  MARK_SWITCHES, /* the rest of that reading: waits in place of ticks, and preemptions */
  MARK_KIND_BITS = 3
};

/* An extension: the stamps of entries that add a kind or counts to a request. An older recorder
 * takes each for a stray MARK_SWITCHES, and skips it. */
#define EXTRA_STAMP(type) ((uint64_t)(type) << 56 | MARK_SWITCHES)
#define STAMP_KIND EXTRA_STAMP(1)     /* `id` has bytes of a kind, the first lowest */
#define STAMP_KIND_END EXTRA_STAMP(2) /* likewise, and they are its last */
enum { KIND_ENTRY_BYTES = sizeof(uint64_t), KIND_ENTRIES = TARE_MAX_KIND / KIND_ENTRY_BYTES };

/* `id` is one event's count, for the end or pause that follows. */
static inline uint64_t count_stamp(uint32_t counting) {
  return EXTRA_STAMP(3) | (uint64_t)counting << MARK_KIND_BITS;
}

enum slot_state { SLOT_FREE, SLOT_CLAIMED, SLOT_LIVE, SLOT_FINISHED };

struct mark_entry {
  uint64_t stamp; /* ticks, above an enum mark_kind */
  uint64_t id;
};

struct mark_slot {
  uint64_t head, dropped; /* the thread writes these, and the recorder `tail` */
  int32_t pid, tid;       /* the latest thread */
  uint64_t pid_namespace;
  uint32_t ticks_are_cycles; /* if not, they are CLOCK_MONOTONIC_RAW */
  int32_t first_tid;         /* an extension */
  uint32_t can_count;        /* likewise: the program knows struct mark_counting */
  _Alignas(64) uint64_t tail;
  _Alignas(64) struct mark_entry entries[];
};

/* An extension: what the recorder tells the program, before it sets `recording`. */
struct mark_terms {
  uint64_t pid_namespace;
  uint64_t usage_spacing_ns, usage_spacing_ticks; /* 0 for no readings */
  int32_t recorder;
  uint32_t ticks_are_cycles;
  uint32_t harmless_filters; /* a thread with just so many seccomp filters may read its usage */
  uint32_t last_recording;
};

enum { FAILURE_NONE, FAILURE_WRITING, FAILURE_READY };

/* Why a thread has no counts. */
struct counting_failure {
  uint32_t state;
  char cause[ERROR_TEXT_SIZE];
};

#define FILTERED_CAUSE \
  "the program has a seccomp filter that the recorder lacks, which might kill it for counting"

/* An extension: the events that threads count for each request. */
struct mark_counting {
  /* The recordings that ask for them. The first is also the list's id. */
  uint32_t first_recording, last_recording;
  uint32_t harmless_filters; /* a thread with just so many seccomp filters may count */
  char list[MAX_REQUEST_LIST];
  /* Threads add to these, and the recorder takes them. */
  _Alignas(64) uint64_t spent_ns; /* on all but inline reads */
  uint64_t switches;              /* while they had counters */
  struct counting_failure failure;
};

struct mark_header {
  uint32_t recording;
  uint32_t slot_count, capacity;
  uint32_t slots_used;            /* none after these has been claimed */
  uint32_t warm_slots;            /* the first so many have their pages already */
  uint64_t magic;                 /* with the version of this layout */
  _Alignas(64) uint64_t unplaced; /* marks of threads that got no slot */
  uint32_t processes;   /* an extension: those that found the area, or inherited it and marked */
  uint32_t is_filtered; /* likewise: a thread did not dare to read its usage */
  _Alignas(64) uint8_t states[MAX_MARK_SLOTS];
  struct mark_terms terms; /* an extension, as is the next */
  struct mark_counting counting;
};

/* One side's view. */
struct mark_area {
  struct mark_header *header;
  int fd;
  ino_t inode;
  uint32_t slot_count, capacity;
};

/* These return 0 or a negative errno, and set no message. */
int mark_area_create(struct mark_area *area, bool by_recorder, uint64_t wanted);

/* Opens the file behind a link in /proc anew, so that it can be locked apart from other views. */
int mark_area_open(struct mark_area *area, pid_t process, int their_fd);

/* Takes over a descriptor that another process sent. */
int mark_area_receive(struct mark_area *area, int fd);

/* Another descriptor for the file, with locks of its own; or a negative errno. */
int mark_area_reopen(const struct mark_area *area);

/* Visits the descriptors of a process that are areas, until a visit returns nonzero. */
int mark_area_search(pid_t process, bool recorders_only, int (*visit)(int fd, void *context),
                     void *context);

/* False if the program has closed the descriptor. */
bool mark_area_has_file(const struct mark_area *area);

void mark_area_close(struct mark_area *area);

/* NULL on failure. */
struct mark_slot *mark_slot_map(const struct mark_area *area, uint32_t index);
void mark_slot_unmap(struct mark_slot *slot, uint32_t capacity);

/* Sets is_mapped[i] for each slot that a process has mapped. False if that cannot be told. */
bool mark_area_find_mapped(const struct mark_area *area, pid_t process, bool *is_mapped);

/* Gives the first slots their pages, at the recorder's cost. A thread would otherwise take a page
 * fault for every 256 marks until it has been round its ring once. */
void mark_area_warm(const struct mark_area *area);

/* Takes the recorder's lock. False if another has it. */
bool mark_area_lock(int fd);
bool mark_area_is_abandoned(const struct mark_area *area);

/* Tells this process's pid namespace from others; 0 if it is unknown. */
uint64_t mark_pid_namespace(void);

#endif
