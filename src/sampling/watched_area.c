#include "sampling/watched_area.h"

#include "support/grow.h"

#define FIRST_CHECK_NS UINT64_C(20000000)
#define LONGEST_CHECK_NS UINT64_C(1000000000)

enum { MOST_TRIES = 12 }; /* to find a process of another namespace */

struct watched_slot {
  struct slot_reader reader; /* its mapping is kept for the slot's next owner */
  bool is_live, is_swept, is_unmapped;
  uint8_t tries;
  uint64_t next_check, backoff; /* of whether its process lives, in nanoseconds */
};

static size_t watch_new_slots(struct watched_area *area, struct mark_intake *intake, bool are_old) {
  const struct mark_header *header = area->area.header;
  size_t used = __atomic_load_n(&header->slots_used, __ATOMIC_RELAXED), before = area->live_count;
  if (used > area->area.slot_count) used = area->area.slot_count;
  if (!GROW(area->slots, area->slot_capacity, used)) return 0;
  while (area->slot_count < used) area->slots[area->slot_count++] = (struct watched_slot){0};
  for (uint32_t i = 0; i < area->slot_count; i++) {
    struct watched_slot *watched = &area->slots[i];
    if (watched->is_live || __atomic_load_n(&header->states[i], __ATOMIC_ACQUIRE) < SLOT_LIVE)
      continue;
    struct mark_slot *slot = watched->reader.slot;
    if (!slot && !(slot = mark_slot_map(&area->area, i))) continue;
    *watched = (struct watched_slot){.is_live = true};
    slot_reader_start(&watched->reader, intake, &area->origin, slot, area->area.capacity, are_old);
    area->live_count++;
  }
  return area->live_count - before;
}

static void put_off_check(struct watched_slot *watched, uint64_t now) {
  watched->backoff = watched->backoff ? 2 * watched->backoff : FIRST_CHECK_NS;
  if (watched->backoff > LONGEST_CHECK_NS) watched->backoff = LONGEST_CHECK_NS;
  watched->next_check = now + watched->backoff;
}

/* A process that ends does not give its slots back, so the recorder checks whether it lives. It
 * checks when the slot is new, and ever less often while the slot is idle. The end of a thread is
 * not enough, since another thread may take the slot over. */
static bool has_lost_process(struct watched_slot *watched, uint64_t now, pid_t *exits) {
  pid_t pid = watched->reader.pid, *exit = &exits[(unsigned)pid % RECENT_EXITS];
  if (*exit != pid && watched->backoff &&
      (now < watched->next_check || slot_reader_has_news(&watched->reader)))
    return false;
  if (process_has_ended(pid)) return true;
  if (*exit == pid) *exit = 0;
  put_off_check(watched, now);
  return false;
}

/* A slot's marks wait in it until its process is found. */
static bool has_name(struct watched_slot *watched, struct mark_intake *intake,
                     const struct area_origin *origin, bool is_last_chance) {
  uint64_t now = intake->timeline->ns;
  if (!slot_reader_is_nameless(&watched->reader)) return true;
  bool is_due = watched->backoff && watched->tries < MOST_TRIES && now >= watched->next_check;
  if (!watched->backoff || is_due) put_off_check(watched, now);
  watched->tries += is_due;
  return (is_due || is_last_chance) && slot_reader_identify(&watched->reader, intake, origin);
}

/* A process that calls exec does not give its slots back either. Only its mappings show that, and
 * they are slow to read. So they are read each time that a quarter of the free slots has been
 * taken. */
static void sweep(struct watched_area *area) {
  size_t after_last = area->live_after_sweep;
  if (area->live_count < after_last) area->live_after_sweep = area->live_count;
  if (area->live_count <= after_last + (area->area.slot_count - after_last) / 4) return;
  area->live_after_sweep = area->live_count;
  for (size_t i = 0; i < area->slot_count; i++) area->slots[i].is_swept = !area->slots[i].is_live;
  for (size_t i = 0; i < area->slot_count; i++) {
    if (area->slots[i].is_swept) continue;
    bool is_mapped[MAX_MARK_SLOTS] = {false};
    pid_t pid = area->slots[i].reader.pid;
    bool is_known = mark_area_find_mapped(&area->area, pid, is_mapped);
    for (size_t j = i; j < area->slot_count; j++) {
      if (area->slots[j].reader.pid != pid) continue;
      area->slots[j].is_swept = true;
      area->slots[j].is_unmapped = is_known && !is_mapped[j];
    }
  }
}

static void free_slot(struct watched_area *area, uint32_t index) {
  struct mark_slot *slot = area->slots[index].reader.slot;
  slot->first_tid = 0, slot->can_count = 0; /* an older program does not know of these */
  area->slots[index].is_live = false;
  area->live_count--;
  __atomic_store_n(&area->area.header->states[index], SLOT_FREE, __ATOMIC_RELEASE);
}

static bool is_finished(const struct watched_area *area, uint32_t index) {
  return __atomic_load_n(&area->area.header->states[index], __ATOMIC_ACQUIRE) == SLOT_FINISHED;
}

void watched_area_skip(struct watched_area *area, struct mark_intake *intake) {
  watch_new_slots(area, intake, true);
  for (uint32_t i = 0; i < area->slot_count; i++)
    if (area->slots[i].is_live &&
        (is_finished(area, i) || process_has_ended(area->slots[i].reader.pid)))
      free_slot(area, i);
  area->unplaced = __atomic_load_n(&area->area.header->unplaced, __ATOMIC_RELAXED);
  area->processes = __atomic_load_n(&area->area.header->processes, __ATOMIC_RELAXED);
}

size_t watched_area_drain(struct watched_area *area, struct mark_intake *intake, pid_t *exits) {
  const struct mark_header *header = area->area.header;
  bool is_stopped = !__atomic_load_n(&header->recording, __ATOMIC_RELAXED);
  size_t new_slots = watch_new_slots(area, intake, false);
  for (uint32_t i = 0; i < area->slot_count; i++) {
    struct watched_slot *watched = &area->slots[i];
    if (!watched->is_live) continue;
    bool is_over = is_finished(area, i) || watched->is_unmapped;
    if (has_name(watched, intake, &area->origin, is_over || is_stopped))
      is_over = is_over || has_lost_process(watched, intake->timeline->ns, exits);
    else if (!is_over && !is_stopped)
      continue;
    if (is_over || is_stopped || slot_reader_has_news(&watched->reader))
      slot_reader_read(&watched->reader, intake, is_over || is_stopped);
    pairing_log_open(&watched->reader.pairing, intake->sink);
    if (is_over) free_slot(area, i);
  }
  sweep(area);
  uint64_t unplaced = __atomic_load_n(&header->unplaced, __ATOMIC_RELAXED);
  intake->sink->totals.dropped_marks += unplaced - area->unplaced;
  area->unplaced = unplaced;
  return new_slots;
}

void watched_area_close(struct watched_area *area) {
  for (size_t i = 0; i < area->slot_count; i++)
    if (area->slots[i].reader.slot)
      mark_slot_unmap(area->slots[i].reader.slot, area->area.capacity);
  free(area->slots);
  mark_area_close(&area->area);
}
