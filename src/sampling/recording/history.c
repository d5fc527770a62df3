#include "sampling/recording/history.h"

#include "sampling/recording/address_space.h"
#include "support/grow.h"

/* Exits between bursts are never seen, so past these limits the longest idle are forgotten. */
enum { MOST_THREADS = 32768, MOST_BYTES = 32 << 20, MOST_WAITING_BYTES = 16 << 20 };

/* Samples in the kernel can follow a thread's exit record. */
enum { DRAINS_AFTER_EXIT = 2 };

/* The thread whose id is its process's also stands for the process. */
struct remembered_thread {
  struct thread_key key;
  struct kept_record *name;
  struct address_space space;
  uint32_t name_known_in, space_known_in; /* chunks */
  uint64_t last_drain;
  bool has_ended, is_needed;
  bool is_new_process; /* so a reader may hold the mappings of an earlier one with this id */
};

/* ---- Restating ---- */

static struct tare_record restated(const struct history *history, uint32_t type, int32_t pid,
                                   int32_t tid) {
  return (struct tare_record){.type = type,
                              .flags = TARE_PREEXISTING,
                              .cpu = -1,
                              .pid = pid,
                              .tid = tid,
                              .time = history->settled_time};
}

static void restate_name(struct history *history, const struct remembered_thread *thread,
                         uint32_t type, uint32_t known_in) {
  struct tare_task task = {.record = restated(history, type, thread->key.pid, thread->key.tid),
                           .name = thread->name ? thread->name->as.task.name : ""};
  history->restate(ENTRY_RESTATED, known_in, &task.record, history->context);
}

void history_need_name(struct history *history, int32_t pid, int32_t tid) {
  struct remembered_thread *thread = thread_table_find(&history->threads, pid, tid);
  if (!thread) return;
  thread->last_drain = history->drains;
  if (thread->name && thread->name_known_in != history->chunk)
    restate_name(history, thread, TARE_RECORD_NAME, thread->name_known_in);
  thread->name_known_in = history->chunk;
}

static void need_mappings(struct history *history, int32_t pid) {
  struct remembered_thread *process = thread_table_find(&history->threads, pid, pid);
  if (!process) return;
  process->last_drain = history->drains;
  if (process->space_known_in == history->chunk) return;
  if (process->is_new_process)
    restate_name(history, process, TARE_RECORD_EXEC, process->space_known_in);
  for (size_t i = 0; i < process->space.count; i++) {
    struct tare_mapping mapping = mapped_part_describe(&process->space.parts[i]);
    mapping.record = restated(history, TARE_RECORD_MAPPING, pid, pid);
    history->restate(ENTRY_RESTATED, process->space_known_in, &mapping.record, history->context);
  }
  process->space_known_in = history->chunk;
}

static bool is_fork_of_process(const union any_record *any) {
  return any->record.type == TARE_RECORD_FORK && any->record.pid != any->task.parent_pid;
}

/* Whatever a record changes is restated first, so a restatement never holds a chunk's own news. */
static void need_all_of(struct history *history, const union any_record *any) {
  uint32_t type = any->record.type;
  if (is_sample_type(type) || type == TARE_RECORD_MAPPING || type == TARE_RECORD_EXEC ||
      is_fork_of_process(any))
    need_mappings(history, any->record.pid);
  history_need_name(history, any->record.pid, any->record.tid);
  if (is_fork_of_process(any)) need_mappings(history, any->task.parent_pid);
  if (type == TARE_RECORD_FORK)
    history_need_name(history, any->task.parent_pid, any->task.parent_tid);
}

static void restate_for_all(struct history *history, const struct kept_record *kept) {
  union any_record copy = kept->as;
  copy.record.time = history->settled_time;
  history->restate(ENTRY_RESTATED, history->chunk - 1, &copy.record, history->context);
}

/* ---- Forgetting ---- */

struct sweep {
  struct history *history;
  uint64_t idle_drains; /* a thread that has been idle for so many is forgotten */
};

static bool mark_if_needed(void *item, void *context) {
  struct remembered_thread *thread = item;
  const struct sweep *sweep = context;
  uint64_t idle = sweep->history->drains - thread->last_drain;
  if (idle >= sweep->idle_drains || (thread->has_ended && idle > DRAINS_AFTER_EXIT)) return true;
  struct remembered_thread *process =
      thread_table_find(&sweep->history->threads, thread->key.pid, thread->key.pid);
  thread->is_needed = true;
  if (process) process->is_needed = true;
  return true;
}

static bool keep_if_marked(void *item, void *context) {
  struct remembered_thread *thread = item;
  struct history *history = context;
  if (thread->is_needed) {
    thread->is_needed = false;
    return true;
  }
  kept_record_release(thread->name, &history->bytes);
  address_space_clear(&thread->space, &history->bytes);
  return false;
}

static void forget_threads(struct history *history, uint64_t idle_drains) {
  thread_table_filter(&history->threads, mark_if_needed, &(struct sweep){history, idle_drains});
  thread_table_filter(&history->threads, keep_if_marked, history);
}

static bool holds_more_than(const struct history *history, size_t quarters) {
  return history->threads.count > MOST_THREADS / 4 * quarters ||
         history->bytes - history->waiting_bytes > MOST_BYTES / 4 * quarters;
}

static void keep_within_limits(struct history *history) {
  if (!holds_more_than(history, 4)) return;
  uint64_t idle_drains = history->drains + 1;
  for (; idle_drains && holds_more_than(history, 3); idle_drains /= 2)
    forget_threads(history, idle_drains);
  if (holds_more_than(history, 3)) forget_threads(history, 0);
}

/* ---- Taking effect ---- */

/* All that is known of a new one is in this chunk. */
static struct remembered_thread *living_thread(struct history *history, int32_t pid, int32_t tid) {
  struct remembered_thread *thread = thread_table_find(&history->threads, pid, tid);
  if (!thread) {
    if (!(thread = thread_table_add(&history->threads, pid, tid, sizeof *thread))) return NULL;
    thread->name_known_in = thread->space_known_in = history->chunk;
  }
  thread->last_drain = history->drains;
  return thread;
}

static bool apply_name(struct history *history, const struct tare_record *record,
                       struct kept_record *name) {
  struct remembered_thread *thread = living_thread(history, record->pid, record->tid);
  if (!thread) return false;
  kept_record_share(name);
  kept_record_release(thread->name, &history->bytes);
  thread->name = name;
  thread->has_ended = false;
  return true;
}

static bool apply_new_process(struct history *history, int32_t pid,
                              const struct remembered_thread *parent) {
  struct remembered_thread *process = living_thread(history, pid, pid);
  if (!process) return false;
  address_space_clear(&process->space, &history->bytes);
  process->is_new_process = true;
  return !parent || address_space_copy(&process->space, &parent->space, &history->bytes);
}

static bool apply_fork(struct history *history, const union any_record *fork) {
  int32_t pid = fork->task.parent_pid;
  const struct remembered_thread *parent =
      thread_table_find(&history->threads, pid, fork->task.parent_tid);
  if (!apply_name(history, &fork->record, parent ? parent->name : NULL)) return false;
  return !is_fork_of_process(fork) ||
         apply_new_process(history, fork->record.pid,
                           thread_table_find(&history->threads, pid, pid));
}

static void apply_note(struct history *history, struct kept_record *note) {
  for (size_t i = 0; i < history->note_count; i++)
    if (strcmp(history->notes[i]->as.note.text, note->as.note.text) == 0) return;
  if (history->note_count < MOST_RESTATED_NOTES)
    history->notes[history->note_count++] = kept_record_share(note);
}

static bool apply(struct history *history, struct kept_record *kept) {
  const struct tare_record *record = &kept->as.record;
  struct remembered_thread *thread;
  switch (record->type) {
    case TARE_RECORD_MAPPING:
      thread = living_thread(history, record->pid, record->pid);
      return thread && address_space_map(&thread->space, kept, &history->bytes);
    case TARE_RECORD_NAME:
      return apply_name(history, record, kept);
    case TARE_RECORD_EXEC:
      return apply_name(history, record, kept) && apply_new_process(history, record->pid, NULL);
    case TARE_RECORD_FORK:
      return apply_fork(history, &kept->as);
    case TARE_RECORD_EXIT:
      thread = thread_table_find(&history->threads, record->pid, record->tid);
      if (thread) thread->has_ended = true;
      return true;
    case TARE_RECORD_PERIOD:
      kept_record_release(history->periods, &history->bytes);
      history->periods = kept_record_share(kept);
      return true;
    default:
      apply_note(history, kept);
      return true;
  }
}

static int by_time(const void *left, const void *right) {
  const struct kept_record *a = *(struct kept_record *const *)left;
  const struct kept_record *b = *(struct kept_record *const *)right;
  if (a->as.record.time != b->as.record.time) return a->as.record.time < b->as.record.time ? -1 : 1;
  return a->arrival < b->arrival ? -1 : a->arrival > b->arrival;
}

static bool apply_up_to(struct history *history, uint64_t time) {
  struct kept_record **waiting = history->waiting;
  size_t count = history->waiting_count, done = 0;
  if (!count) return true;
  qsort((void *)waiting, count, sizeof *waiting, by_time);
  bool has_memory = true;
  for (; has_memory && done < count && waiting[done]->as.record.time <= time; done++) {
    has_memory = apply(history, waiting[done]);
    history->waiting_bytes -= waiting[done]->bytes;
    kept_record_release(waiting[done], &history->bytes);
    keep_within_limits(history);
  }
  history->waiting_count -= done;
  memmove((void *)waiting, (void *)(waiting + done), history->waiting_count * sizeof *waiting);
  return has_memory;
}

/* ---- The writer's calls ---- */

void history_start_chunk(struct history *history, uint32_t chunk) {
  history->chunk = chunk;
  forget_threads(history, UINT64_MAX);
  for (size_t i = 0; i < history->note_count; i++) restate_for_all(history, history->notes[i]);
  if (history->periods) restate_for_all(history, history->periods);
  for (size_t i = 0; i < history->waiting_count; i++) {
    const union any_record *waiting = &history->waiting[i]->as;
    need_all_of(history, waiting);
    history->restate(ENTRY_REPEATED, chunk - 1, &waiting->record, history->context);
  }
}

static bool has_lasting_effect(uint32_t type) {
  return (type >= TARE_RECORD_MAPPING && type <= TARE_RECORD_EXIT) || type == TARE_RECORD_PERIOD ||
         type == TARE_RECORD_NOTE;
}

bool history_add(struct history *history, const union any_record *record) {
  need_all_of(history, record);
  if (!has_lasting_effect(record->record.type)) return true;
  if (!GROW(history->waiting, history->waiting_capacity, history->waiting_count + 1)) return false;
  struct kept_record *kept = kept_record_make(record, &history->bytes);
  if (!kept) return false;
  kept->arrival = history->arrivals++;
  history->waiting[history->waiting_count++] = kept;
  history->waiting_bytes += kept->bytes;
  return history->waiting_bytes <= MOST_WAITING_BYTES || apply_up_to(history, UINT64_MAX);
}

bool history_end_drain(struct history *history, uint64_t settled_time) {
  history->drains++;
  history->settled_time = settled_time;
  return apply_up_to(history, settled_time);
}

void history_free(struct history *history) {
  forget_threads(history, 0);
  for (size_t i = 0; i < history->waiting_count; i++)
    kept_record_release(history->waiting[i], &history->bytes);
  for (size_t i = 0; i < history->note_count; i++)
    kept_record_release(history->notes[i], &history->bytes);
  kept_record_release(history->periods, &history->bytes);
  free((void *)history->waiting);
}
