/* The memory that a program's threads log their marks in, and a recorder reads.
 *
 * It is a sealed memory file: a header, then a slot for each thread. Either side may make it, and
 * the other finds it among the maker's descriptors in /proc. A recorder holds a lock on the file,
 * which the kernel drops if the recorder dies. Neither side trusts what the other wrote. */
#ifndef TARE_SAMPLING_MARK_AREA_H
#define TARE_SAMPLING_MARK_AREA_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { MAX_MARK_SLOTS = 4096, DEFAULT_MARK_CAPACITY = 1 << 16, MAX_MARK_CAPACITY = 1 << 24 };

enum mark_kind { MARK_BEGIN, MARK_END, MARK_PAUSE, MARK_RESUME, MARK_GAP, MARK_KIND_BITS = 3 };

enum slot_state { SLOT_FREE, SLOT_CLAIMED, SLOT_LIVE, SLOT_FINISHED };

struct mark_entry {
  uint64_t stamp; /* ticks, above an enum mark_kind */
  uint64_t id;    /* for a gap, the slot's `dropped` */
};

struct mark_slot {
  uint64_t head, dropped; /* the thread writes these, and the recorder `tail` */
  int32_t pid, tid;
  uint64_t pid_namespace;
  uint32_t ticks_are_cycles; /* if not, they are CLOCK_MONOTONIC_RAW */
  _Alignas(64) uint64_t tail;
  _Alignas(64) struct mark_entry entries[];
};

struct mark_header {
  uint32_t recording;
  uint32_t slot_count, capacity;
  uint32_t slots_used;            /* none after these has been claimed */
  uint32_t warm_slots;            /* the first so many have their pages already */
  uint64_t magic;                 /* with the version of this layout */
  _Alignas(64) uint64_t unplaced; /* marks of threads that got no slot */
  _Alignas(64) uint8_t states[MAX_MARK_SLOTS];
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

/* Visits the descriptors of a process that are areas, until a visit returns nonzero. */
int mark_area_search(pid_t process, bool recorders_only, int (*visit)(int fd, void *context),
                     void *context);

/* False if the program has closed the descriptor. */
bool mark_area_has_file(const struct mark_area *area);

void mark_area_close(struct mark_area *area);

/* NULL on failure. */
struct mark_slot *mark_slot_map(const struct mark_area *area, uint32_t index);
void mark_slot_unmap(struct mark_slot *slot, uint32_t capacity);

/* Gives the first slots their pages, at the recorder's cost. A thread would otherwise take a page
 * fault for every 256 marks until it has been round its buffer once. */
void mark_area_warm(const struct mark_area *area);

/* Takes the recorder's lock. False if another has it. */
bool mark_area_lock(const struct mark_area *area);
bool mark_area_is_abandoned(const struct mark_area *area);

/* Tells this process's pid namespace from others; 0 if it is unknown. */
uint64_t mark_pid_namespace(void);

#endif
