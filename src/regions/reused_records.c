#include "regions/reused_records.h"

#include <stdlib.h>
#include <string.h>

#include "regions/sums.h"

/* Ended threads keep their own records until there are this many, or they have this many records.
 */
enum { MOST_SEPARATE_THREADS = 256, MOST_SEPARATE_RECORDS = 8192 };

/* Lasts as long as the process, as its records do. One thread at a time has it. */
struct reused_records {
  struct reused_records *next;
  bool taken;
  struct meter_kind kind;
  struct thread_record *description;
  struct saved_record thread;
  struct table records; /* of `struct saved_record` */
};

/* The costs of marks may differ, as two measurements of the same thing do. */
static bool suits(const struct reused_records *reused, const struct marker *marker) {
  const struct thread_record *a = reused->description, *b = marker->description;
  if (reused->kind.takes_readings != marker->kind.takes_readings ||
      reused->kind.core_type != marker->kind.core_type || a->record.size != b->record.size ||
      a->column_count != b->column_count)
    return false;
  for (uint32_t c = 0; c < a->column_count; c++)
    if (memcmp(&a->columns[c], &b->columns[c], our_layout().column) != 0) return false;
  size_t strings = sizeof *a + a->column_count * sizeof *a->columns;
  return memcmp((const char *)a + strings, (const char *)b + strings, a->record.size - strings) ==
         0;
}

static void take_over(struct marker *marker, struct reused_records *reused) {
  free(marker->record);
  marker->reused = reused;
  marker->record = reused->thread.record;
  marker->offset = reused->thread.offset;
  SHARED_STORE(marker->record->id, 0);
  SHARED_STORE(marker->record->ended, 0);
  SHARED_STORE(marker->record->other_threads, marker->record->other_threads + 1);
}

/* Without memory for it, the thread keeps its own records. */
static void start_reuse(struct marker *marker) {
  struct process *process = marker->process;
  struct reused_records *reused = malloc(sizeof *reused);
  struct thread_record *description = reused ? record_copy(&marker->description->record) : NULL;
  if (!description) {
    free(reused);
    return;
  }
  pthread_mutex_lock(&process->mutex);
  *reused = (struct reused_records){.next = process->reused,
                                    .taken = true,
                                    .kind = marker->kind,
                                    .description = description,
                                    .thread = {marker->record, marker->offset},
                                    .records = EMPTY_TABLE};
  process->reused = marker->reused = reused;
  pthread_mutex_unlock(&process->mutex);
}

void reused_records_enter(struct marker *marker) {
  struct process *process = marker->process;
  pthread_mutex_lock(&process->mutex);
  bool reuses = process->separate_threads >= MOST_SEPARATE_THREADS ||
                process->separate_records >= MOST_SEPARATE_RECORDS;
  struct reused_records *reused = process->reused;
  while (reused && (reused->taken || !suits(reused, marker))) reused = reused->next;
  if (reused) reused->taken = true;
  pthread_mutex_unlock(&process->mutex);
  if (reused) {
    take_over(marker, reused);
    return;
  }
  marker->offset = process_save(process, &marker->record, true);
  if (marker->offset && reuses) start_reuse(marker);
}

/* The record has room for only one thread's open path. */
static void abandon_open_calls(struct marker *marker) {
  for (struct node *node = marker->current; node != marker->base; node = node->parent)
    if (node != marker->dropped) abandon_call(node->record);
  SHARED_STORE(marker->record->current, 0);
  SHARED_STORE(marker->record->base, 0);
}

void reused_records_leave(struct marker *marker) {
  struct process *process = marker->process;
  if (marker->reused) abandon_open_calls(marker);
  SHARED_STORE(marker->record->ended, 1);
  pthread_mutex_lock(&process->mutex);
  if (marker->reused) {
    marker->reused->taken = false;
  } else {
    process->separate_threads++;
    process->separate_records += marker->saved_records;
  }
  pthread_mutex_unlock(&process->mutex);
}

static uint64_t key_of(const struct marker *marker, enum record_type type, uint64_t hash) {
  return table_scramble(marker->current->offset + type) + hash;
}

/* A path that is not in the file has offset 0, like the top, and nothing under it is saved. */
const struct saved_record *reused_records_find(const struct marker *marker, enum record_type type,
                                               uint64_t hash) {
  if (!marker->reused || (marker->current != marker->top && !marker->current->offset)) return NULL;
  return table_find(&marker->reused->records, key_of(marker, type, hash));
}

void reused_records_add(struct marker *marker, enum record_type type, uint64_t hash,
                        struct saved_record saved) {
  marker->saved_records++;
  struct saved_record *kept = marker->reused ? malloc(sizeof *kept) : NULL;
  if (!kept) return;
  *kept = saved;
  if (!table_insert(&marker->reused->records, key_of(marker, type, hash), kept)) free(kept);
}
