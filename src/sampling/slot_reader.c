#include "sampling/slot_reader.h"

#include "support/hints.h"

enum { KIND_MASK = (1 << MARK_KIND_BITS) - 1, FIRST_MADE_UP_ID = 1 << 30 };

/* An id that no real thread has keeps the thread's requests apart, and ties no sample to them. */
static pid_t translate_thread(const struct slot_reader *reader, struct mark_intake *intake,
                              pid_t inner) {
  if (inner == reader->inner_pid) return reader->pid;
  bool may_live = __atomic_load_n(&reader->slot->tid, __ATOMIC_RELAXED) == inner;
  pid_t tid = may_live ? thread_translate(&intake->known_threads, reader->pid, inner) : 0;
  if (tid) return tid;
  if (intake->unnamed_threads++ == 0)
    sink_note(intake->sink,
              "Threads in another pid namespace ended before they could be identified. Their "
              "requests have made-up thread ids, and no samples.");
  return (pid_t)(FIRST_MADE_UP_ID + intake->unnamed_threads % FIRST_MADE_UP_ID);
}

static void start_thread(struct slot_reader *reader, struct mark_intake *intake, pid_t tid) {
  pid_t only_thread = intake->family->only_thread;
  if (reader->pid && reader->inner_pid && !only_thread) tid = translate_thread(reader, intake, tid);
  reader->is_ignored = !reader->pid || (only_thread && (tid != only_thread || reader->inner_pid));
  reader->has_mark = false;
  extras_clear(&reader->extras);
  pairing_start(&reader->pairing, reader->pid, tid, intake->timeline->first_ns,
                reader->first_state);
}

bool slot_reader_identify(struct slot_reader *reader, struct mark_intake *intake,
                          const struct area_origin *origin) {
  const struct mark_greeting *sender = &origin->greeting;
  if (reader->inner_pid)
    reader->pid = reader->pid_namespace == sender->pid_namespace && reader->inner_pid == sender->pid
                      ? origin->maker
                      : process_translate(intake->family, reader->pid_namespace, reader->inner_pid);
  struct family_member *member = family_find(intake->family, reader->pid);
  if (member) member->has_marks = true;
  start_thread(reader, intake, reader->first_tid);
  return !slot_reader_is_nameless(reader);
}

void slot_reader_start(struct slot_reader *reader, struct mark_intake *intake,
                       const struct area_origin *origin, struct mark_slot *slot, uint32_t capacity,
                       bool is_old) {
  bool was_recorded_throughout = !origin->maker || origin->greeting.pid;
  uint64_t theirs = slot->pid_namespace, ours = intake->pid_namespace;
  if (!theirs && origin->maker) theirs = process_pid_namespace(origin->maker); /* it has no /proc */
  *reader =
      (struct slot_reader){.slot = slot,
                           .mask = capacity - 1,
                           .first_state = was_recorded_throughout ? REQUEST_NONE : REQUEST_UNKNOWN,
                           .pid_namespace = theirs,
                           .first_tid = is_old ? 0 : slot->first_tid,
                           .ticks_are_cycles = slot->ticks_are_cycles};
  *(theirs && ours && theirs != ours ? &reader->inner_pid : &reader->pid) = slot->pid;
  if (is_old) {
    reader->tail = __atomic_load_n(&slot->head, __ATOMIC_ACQUIRE);
    reader->drops_counted = reader->drops_placed =
        __atomic_load_n(&slot->dropped, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->tail, reader->tail, __ATOMIC_RELEASE);
  }
  if (!reader->first_tid) reader->first_tid = __atomic_load_n(&slot->tid, __ATOMIC_RELAXED);
  slot_reader_identify(reader, intake, origin);
  intake->first_marks += !is_old && !reader->is_ignored;
}

static void put_gap(struct slot_reader *reader, struct sink *sink, uint64_t dropped,
                    uint64_t time) {
  if (!reader->is_ignored)
    pairing_put_gap(&reader->pairing, sink, dropped - reader->drops_placed, time);
  reader->drops_placed = dropped;
  extras_clear(&reader->extras);
}

static void put_usage(const struct slot_reader *reader, struct mark_intake *intake,
                      struct mark_entry switches) {
  const struct tare_record *mark = &reader->pairing.mark.record;
  struct tare_usage usage = {RECORD_OF(usage, TARE_RECORD_USAGE),
                             .cpu_ns = reader->half_usage.stamp >> MARK_KIND_BITS,
                             .waits = switches.stamp >> MARK_KIND_BITS, .preemptions = switches.id,
                             .faults = reader->half_usage.id};
  usage.record.pid = mark->pid, usage.record.tid = mark->tid, usage.record.time = mark->time;
  intake->usages++;
  sink_put(intake->sink, &usage.record);
}

static uint64_t time_of(const struct timeline *timeline, struct mark_entry entry, bool is_cycles) {
  return timeline_from_ticks(timeline, entry.stamp >> MARK_KIND_BITS, is_cycles, MARK_KIND_BITS);
}

static void read_other(struct slot_reader *reader, struct mark_intake *intake,
                       struct mark_entry entry) {
  unsigned kind = entry.stamp & KIND_MASK;
  if (entry.stamp == intake->count_stamp) {
    extras_take_count(&reader->extras, entry);
  } else if (entry.stamp == STAMP_KIND_END || entry.stamp == STAMP_KIND) {
    if (!reader->is_ignored)
      extras_take_kind(&reader->extras, entry, &reader->pairing, intake->sink);
    intake->kind_entries += !reader->is_ignored;
  } else if (kind == MARK_THREAD) {
    start_thread(reader, intake, (pid_t)entry.id);
    intake->first_marks += !reader->is_ignored;
  } else if (kind == MARK_GAP) {
    put_gap(reader, intake->sink, entry.id,
            time_of(intake->timeline, entry, reader->ticks_are_cycles));
  } else if (kind == MARK_SWITCHES && reader->has_half_usage) {
    put_usage(reader, intake, entry);
  }
  reader->has_half_usage = kind == MARK_USAGE && reader->has_mark;
  reader->half_usage = entry;
  reader->has_mark = false;
}

/* Stops at the first entry that is not a mark. The budget pays for each round of this loop. */
ALWAYS_INLINE const struct mark_entry *read_marks(struct pairing *pairing,
                                                  const struct mark_intake *intake,
                                                  const struct mark_entry *next,
                                                  const struct mark_entry *end, bool are_cycles) {
  const struct timeline *timeline = intake->timeline;
  struct sink *sink = intake->sink;
  for (; next != end; next++) {
    struct mark_entry entry = {__atomic_load_n(&next->stamp, __ATOMIC_RELAXED), next->id};
    unsigned kind = entry.stamp & KIND_MASK;
    if (kind >= MARK_GAP) break;
    pairing_put(pairing, sink, TARE_RECORD_BEGIN + kind, entry.id,
                time_of(timeline, entry, are_cycles));
  }
  return next;
}

/* The same for a recording that counts: every end or pause of an open request has its counts. */
NEVER_INLINE const struct mark_entry *read_counted_marks(struct slot_reader *reader,
                                                         struct mark_intake *intake,
                                                         const struct mark_entry *next,
                                                         const struct mark_entry *end) {
  struct pairing *pairing = &reader->pairing;
  for (; next != end; next++) {
    bool was_open = pairing->state == REQUEST_OPEN;
    if (read_marks(pairing, intake, next, next + 1, reader->ticks_are_cycles) == next) break;
    if (was_open && pairing->state == REQUEST_NONE) {
      intake->counted_requests += reader->extras.value_count > 0;
      extras_put_counts(&reader->extras, intake->event_count, pairing, intake->sink);
    }
    extras_clear(&reader->extras);
  }
  return next;
}

static void read_entries(struct slot_reader *reader, struct mark_intake *intake,
                         const struct mark_entry *next, const struct mark_entry *end) {
  while (next != end) {
    const struct mark_entry *first = next;
    if (!reader->is_ignored && intake->event_count)
      next = read_counted_marks(reader, intake, next, end);
    else if (!reader->is_ignored)
      next = reader->ticks_are_cycles ? read_marks(&reader->pairing, intake, next, end, true)
                                      : read_marks(&reader->pairing, intake, next, end, false);
    if (next != first) reader->has_mark = true;
    if (next != end) read_other(reader, intake, *next++);
  }
}

void slot_reader_read(struct slot_reader *reader, struct mark_intake *intake, bool is_last) {
  struct mark_slot *slot = reader->slot;
  uint64_t head = __atomic_load_n(&slot->head, __ATOMIC_ACQUIRE), capacity = reader->mask + 1;
  uint64_t count = head - reader->tail, first = reader->tail & reader->mask;
  if (count > capacity) count = 0;
  if (count && slot_reader_is_nameless(reader))
    sink_note(intake->sink,
              "The marks of a process in another pid namespace are left out, as it could not be "
              "identified.");
  if (count && intake->event_count && !reader->is_ignored && !slot->can_count)
    sink_note(intake->sink,
              LACKS_COUNTS "the program is linked with an older libtare. Link it with this one.");
  double fill = (double)count / (double)capacity;
  if (fill > intake->fullest && !reader->is_ignored) intake->fullest = fill;
  uint64_t before_wrap = count < capacity - first ? count : capacity - first;
  read_entries(reader, intake, slot->entries + first, slot->entries + first + before_wrap);
  read_entries(reader, intake, slot->entries, slot->entries + (count - before_wrap));
  reader->tail = head;
  __atomic_store_n(&slot->tail, head, __ATOMIC_RELEASE);
  uint64_t dropped = __atomic_load_n(&slot->dropped, __ATOMIC_RELAXED);
  if (!reader->is_ignored) intake->sink->totals.dropped_marks += dropped - reader->drops_counted;
  reader->drops_counted = dropped;
  if (is_last) put_gap(reader, intake->sink, dropped, intake->timeline->ns);
}
