#include "regions/tree.h"

#include <stdlib.h>
#include <string.h>
#include <tare/region.h>

#include "kernel/ticks.h"
#include "regions/names.h"
#include "regions/reused_records.h"

static struct node *new_node(struct marker *marker, const char *name, size_t length) {
  size_t name_offset =
      sizeof(struct node) + (marker->reading_words + marker->snapshot_words) * sizeof(uint64_t);
  size_t size = name_offset + length + 1;
  struct node *node = malloc(size);
  if (!node) return NULL;
  explicit_bzero(node, size); /* touched now, or the first call would count the page fault */
  node->quick_end = NO_QUICK_END;
  node->salt = table_scramble(++marker->salts);
  node->name = memcpy((char *)node + name_offset, name, length);
  node->snapshot = (uint64_t *)node->start + marker->reading_words;
  return node;
}

bool tree_init(struct marker *marker) {
  marker->current = marker->base = marker->top = new_node(marker, "", 0);
  marker->dropped = new_node(marker, "", 0);
  if (marker->top) marker->top->slow = true;
  return marker->top && marker->dropped;
}

static struct path_record *new_path_record(const struct marker *marker, const char *name,
                                           size_t length) {
  size_t name_offset = path_name_offset(marker->series_count);
  struct path_record *record = record_new(RECORD_PATH, name_offset + length + 1);
  if (!record) return NULL;
  record->thread = marker->offset;
  record->parent = marker->current->offset;
  record->flags = PATH_NEVER_BEGUN;
  for (size_t s = 0; s < marker->series_count; s++)
    path_sums(record, marker->series_count, 0)->series[s].minimum = INT64_MAX;
  memcpy((char *)record + name_offset, name, length);
  return record;
}

static uint64_t save(struct marker *marker, enum record_type type, uint64_t hash,
                     void *record_pointer) {
  if (marker->calibrating) return 0;
  bool saveable = marker->offset && (marker->current == marker->top || marker->current->offset);
  struct saved_record saved = {.offset = process_save(marker->process, record_pointer, saveable)};
  memcpy(&saved.record, record_pointer, sizeof saved.record);
  if (saved.offset)
    reused_records_add(marker, type, hash, saved);
  else
    marker->unsaved_records++;
  return saved.offset;
}

/* Marks do not find a path under this key, so the thread's first own call comes to tree_add(). */
static uint64_t key_if_only_borrowed(const struct marker *marker, uint64_t hash) {
  return table_scramble(marker->current->salt + hash);
}

bool tree_has_room(const struct marker *marker, uint64_t hash) {
  return process_has_paths_left(marker->process) ||
         reused_records_find(marker, RECORD_PATH, hash) ||
         table_find(&marker->table, key_if_only_borrowed(marker, hash));
}

static struct node *add_node(struct marker *marker, const char *name, uint64_t key) {
  size_t length, series_count = marker->series_count;
  uint64_t hash = name_hash(name, &length);
  const struct saved_record *left = reused_records_find(marker, RECORD_PATH, hash);
  if (!left && !marker->calibrating && !process_take_path(marker->process)) return NULL;
  struct node *parent = marker->current, *node = new_node(marker, name, length);
  if (!node) return NULL;
  struct path_record *record = left ? left->record : new_path_record(marker, name, length);
  if (!record || !table_insert(&marker->table, key, node)) {
    if (!left) free(record);
    free(node);
    return NULL;
  }
  node->offset = left ? left->offset : save(marker, RECORD_PATH, hash, &record);
  node->record = record;
  uint64_t calls = record->calls;
  node->whole = path_sums(record, series_count, calls);
  node->spare = path_sums(record, series_count, calls + 1);
  node->hash = hash;
  node->parent = parent;
  node->depth = parent->depth + 1;
  node->older = marker->newest;
  return marker->newest = node;
}

struct node *tree_add(struct marker *marker, const char *name) {
  size_t length;
  uint64_t hash = name_hash(name, &length), key = marker->current->salt + hash;
  struct node *node = table_find(&marker->table, key_if_only_borrowed(marker, hash));
  if (node && !table_insert(&marker->table, key, node)) return NULL;
  if (!node) node = add_node(marker, name, key);
  if (!node) return NULL;
  struct path_record *record = node->record;
  if (!record->first_tick) SHARED_STORE(record->first_tick, ticks_now());
  SHARED_STORE(record->latest_tick, 0);
  if (record->flags & PATH_NEVER_BEGUN)
    SHARED_STORE(record->flags, record->flags & ~(uint64_t)PATH_NEVER_BEGUN);
  else
    SHARED_STORE(record->other_threads, record->other_threads + 1);
  return node;
}

struct node *tree_borrow(struct marker *marker, const char *name) {
  size_t length;
  uint64_t hash = name_hash(name, &length), key = key_if_only_borrowed(marker, hash);
  struct node *node = table_find(&marker->table, marker->current->salt + hash);
  if (!node) node = table_find(&marker->table, key);
  if (!node) node = add_node(marker, name, key);
  if (node) SHARED_STORE(node->record->flags, node->record->flags | PATH_BORROWED);
  return node;
}

void tree_add_mistake(struct marker *marker, const char *name, uint64_t hash) {
  uint64_t key = ~(marker->current->salt + hash);
  struct mistake_record *record = table_find(&marker->table, key);
  const struct saved_record *left =
      record ? NULL : reused_records_find(marker, RECORD_MISTAKE, hash);
  if (left) record = left->record;
  if (record) {
    SHARED_STORE(record->count, record->count + 1);
    return;
  }
  size_t length = strnlen(name, TARE_MAX_REGION_NAME);
  if (process_take_path(marker->process))
    record = record_new(RECORD_MISTAKE, sizeof *record + length + 1);
  if (!record) {
    SHARED_STORE(marker->record->dropped[DROP_TOO_MANY],
                 marker->record->dropped[DROP_TOO_MANY] + 1);
    return;
  }
  record->thread = marker->offset;
  record->inside = marker->current->offset;
  record->count = 1;
  memcpy(record->name, name, length);
  if (save(marker, RECORD_MISTAKE, hash, &record))
    table_insert(&marker->table, key, record);
  else
    free(record);
}

void tree_note_latest_calls(const struct marker *marker) {
  for (const struct node *node = marker->newest; node; node = node->older)
    if (node->start[0]) SHARED_STORE(node->record->latest_tick, (uint64_t)node->start[0]);
}

void tree_prune(struct marker *marker) {
  for (struct node *node = marker->newest, *older; node; node = older) {
    older = node->older;
    if (!node->offset) free(node->record);
    free(node);
  }
  marker->newest = NULL;
  marker->current = marker->top;
  table_clear(&marker->table);
}

void tree_free(struct marker *marker) {
  tree_prune(marker);
  process_return_paths(marker->process, marker->unsaved_records);
  free(marker->top);
  free(marker->dropped);
}
