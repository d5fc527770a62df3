#include "regions/tree.h"

#include <stdlib.h>
#include <string.h>
#include <tare/region.h>

#include "regions/names.h"

static uint64_t next_salt(struct marker *marker) {
  uint64_t salt = ++marker->salts * TABLE_MULTIPLIER;
  salt = (salt ^ salt >> 32) * TABLE_MULTIPLIER;
  return salt ^ salt >> 29;
}

static struct node *new_node(struct marker *marker) {
  size_t size =
      sizeof(struct node) + (marker->reading_words + marker->snapshot_words) * sizeof(uint64_t);
  struct node *node = malloc(size);
  if (!node) return NULL;
  explicit_bzero(node, size); /* touched now, or the first call would count the page fault */
  node->quick_end = NO_QUICK_END;
  node->salt = next_salt(marker);
  node->snapshot = (uint64_t *)node->start + marker->reading_words;
  return node;
}

bool tree_plant(struct marker *marker) {
  marker->current = marker->top = new_node(marker);
  marker->dropped = new_node(marker);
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
  for (size_t s = 0; s < marker->series_count; s++)
    path_sums(record, marker->series_count, 0)->series[s].minimum = INT64_MAX;
  memcpy((char *)record + name_offset, name, length);
  return record;
}

static uint64_t save(struct marker *marker, void *record_pointer) {
  bool saveable = marker->offset && (marker->current == marker->top || marker->current->offset);
  return marker->calibrating ? 0 : process_save(marker->process, record_pointer, saveable);
}

struct node *tree_add(struct marker *marker, const char *name) {
  if (!marker->calibrating && !process_take_path(marker->process)) return NULL;
  size_t length, series_count = marker->series_count;
  uint64_t hash = name_hash(name, &length);
  struct node *parent = marker->current, *node = new_node(marker);
  struct path_record *record = node ? new_path_record(marker, name, length) : NULL;
  if (!record || !table_insert(&marker->table, parent->salt + hash, node)) {
    free(record);
    free(node);
    return NULL;
  }
  node->offset = save(marker, &record);
  node->record = record;
  node->whole = path_sums(record, series_count, 0);
  node->spare = path_sums(record, series_count, 1);
  node->name = (const char *)record + path_name_offset(series_count);
  node->hash = hash;
  node->parent = parent;
  node->depth = parent->depth + 1;
  node->older = marker->newest;
  return marker->newest = node;
}

void tree_add_mistake(struct marker *marker, const char *name, uint64_t hash) {
  uint64_t key = ~(marker->current->salt + hash);
  struct mistake_record *record = table_find(&marker->table, key);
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
  if (save(marker, &record))
    table_insert(&marker->table, key, record);
  else
    free(record);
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
  free(marker->top);
  free(marker->dropped);
}
