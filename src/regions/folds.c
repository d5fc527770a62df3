#include "regions/folds.h"

#include <stdlib.h>
#include <string.h>

#include "regions/sums.h"

/* Ended threads stay apart until there are this many, or they have this many records. */
enum { THREADS_APART = 256, RECORDS_APART = 8192 };

/* Lasts as long as the process, as its records do. One thread at a time has it. */
struct fold {
  struct fold *next;
  bool taken;
  struct meter_kind kind;
  struct thread_record *description;
  struct saved_record thread;
  struct table records; /* of `struct saved_record` */
};

/* The costs of marks may differ, as two measurements of the same thing do. */
static bool suits(const struct fold *fold, const struct marker *marker) {
  const struct thread_record *a = fold->description, *b = marker->description;
  if (fold->kind.takes_readings != marker->kind.takes_readings ||
      fold->kind.core_type != marker->kind.core_type || a->record.size != b->record.size ||
      a->column_count != b->column_count)
    return false;
  for (uint32_t c = 0; c < a->column_count; c++)
    if (memcmp(&a->columns[c], &b->columns[c], our_layout().column) != 0) return false;
  size_t strings = sizeof *a + a->column_count * sizeof *a->columns;
  return memcmp((const char *)a + strings, (const char *)b + strings, a->record.size - strings) ==
         0;
}

static void take_over(struct marker *marker, struct fold *fold) {
  free(marker->record);
  marker->fold = fold;
  marker->record = fold->thread.record;
  marker->offset = fold->thread.offset;
  SHARED_STORE(marker->record->id, 0);
  SHARED_STORE(marker->record->ended, 0);
  SHARED_STORE(marker->record->other_threads, marker->record->other_threads + 1);
}

/* Without memory for it, the thread stays apart. */
static void start_fold(struct marker *marker) {
  struct process *process = marker->process;
  struct fold *fold = malloc(sizeof *fold);
  struct thread_record *description = fold ? record_copy(&marker->description->record) : NULL;
  if (!description) {
    free(fold);
    return;
  }
  pthread_mutex_lock(&process->mutex);
  *fold = (struct fold){.next = process->folds,
                        .taken = true,
                        .kind = marker->kind,
                        .description = description,
                        .thread = {marker->record, marker->offset},
                        .records = EMPTY_TABLE};
  process->folds = marker->fold = fold;
  pthread_mutex_unlock(&process->mutex);
}

void fold_enter(struct marker *marker) {
  struct process *process = marker->process;
  pthread_mutex_lock(&process->mutex);
  bool folding = process->threads_apart >= THREADS_APART || process->records_apart >= RECORDS_APART;
  struct fold *fold = process->folds;
  while (fold && (fold->taken || !suits(fold, marker))) fold = fold->next;
  if (fold) fold->taken = true;
  pthread_mutex_unlock(&process->mutex);
  if (fold) {
    take_over(marker, fold);
    return;
  }
  marker->offset = process_save(process, &marker->record, true);
  if (marker->offset && folding) start_fold(marker);
}

/* The record has room for only one thread's open path. */
static void abandon_open_calls(struct marker *marker) {
  for (struct node *node = marker->current; node != marker->base; node = node->parent)
    if (node != marker->dropped) abandon_call(node->record);
  SHARED_STORE(marker->record->current, 0);
  SHARED_STORE(marker->record->base, 0);
}

void fold_leave(struct marker *marker) {
  struct process *process = marker->process;
  if (marker->fold) abandon_open_calls(marker);
  SHARED_STORE(marker->record->ended, 1);
  pthread_mutex_lock(&process->mutex);
  if (marker->fold) {
    marker->fold->taken = false;
  } else {
    process->threads_apart++;
    process->records_apart += marker->saved_records;
  }
  pthread_mutex_unlock(&process->mutex);
}

static uint64_t key_of(const struct marker *marker, enum record_type type, uint64_t hash) {
  return table_scramble(marker->current->offset + type) + hash;
}

/* A path that is not in the file has offset 0, like the top, and nothing under it is saved. */
const struct saved_record *fold_find(const struct marker *marker, enum record_type type,
                                     uint64_t hash) {
  if (!marker->fold || (marker->current != marker->top && !marker->current->offset)) return NULL;
  return table_find(&marker->fold->records, key_of(marker, type, hash));
}

void fold_add(struct marker *marker, enum record_type type, uint64_t hash,
              struct saved_record saved) {
  marker->saved_records++;
  struct saved_record *kept = marker->fold ? malloc(sizeof *kept) : NULL;
  if (!kept) return;
  *kept = saved;
  if (!table_insert(&marker->fold->records, key_of(marker, type, hash), kept)) free(kept);
}
