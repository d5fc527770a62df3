#include "sampling/recording/address_space.h"

#include "support/grow.h"

static bool make_room(struct address_space *space, size_t count, size_t *total) {
  size_t before = space->capacity;
  if (!GROW(space->parts, space->capacity, count)) return false;
  *total += (space->capacity - before) * sizeof *space->parts;
  return true;
}

static size_t first_ending_after(const struct address_space *space, uint64_t address) {
  size_t low = 0, high = space->count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (space->parts[middle].end > address)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

bool address_space_map(struct address_space *space, struct kept_record *mapping, size_t *total) {
  uint64_t start = mapping->as.mapping.start, end = start + mapping->as.mapping.length;
  if (end < start) end = UINT64_MAX;
  if (end == start) return true;
  if (!make_room(space, space->count + 2, total)) return false;
  struct mapped_part *parts = space->parts, added[3];
  size_t first = first_ending_after(space, start), after = first, count = 0;
  while (after < space->count && parts[after].start < end) after++;
  if (first < after && parts[first].start < start)
    added[count++] = (struct mapped_part){parts[first].start, start, parts[first].mapping};
  added[count++] = (struct mapped_part){start, end, mapping};
  if (first < after && parts[after - 1].end > end)
    added[count++] = (struct mapped_part){end, parts[after - 1].end, parts[after - 1].mapping};
  for (size_t i = 0; i < count; i++) kept_record_share(added[i].mapping);
  for (size_t i = first; i < after; i++) kept_record_release(parts[i].mapping, total);
  memmove(parts + first + count, parts + after, (space->count - after) * sizeof *parts);
  memcpy(parts + first, added, count * sizeof *parts);
  space->count = space->count - (after - first) + count;
  return true;
}

bool address_space_copy(struct address_space *empty, const struct address_space *from,
                        size_t *total) {
  if (!make_room(empty, from->count, total)) return false;
  for (; empty->count < from->count; empty->count++) {
    empty->parts[empty->count] = from->parts[empty->count];
    kept_record_share(from->parts[empty->count].mapping);
  }
  return true;
}

void address_space_clear(struct address_space *space, size_t *total) {
  for (size_t i = 0; i < space->count; i++) kept_record_release(space->parts[i].mapping, total);
  *total -= space->capacity * sizeof *space->parts;
  free(space->parts);
  *space = (struct address_space){0};
}

struct tare_mapping mapped_part_describe(const struct mapped_part *part) {
  struct tare_mapping mapping = part->mapping->as.mapping;
  mapping.offset += part->start - mapping.start;
  mapping.start = part->start;
  mapping.length = part->end - part->start;
  return mapping;
}
