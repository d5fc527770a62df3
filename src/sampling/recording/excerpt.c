/* The chunks are written as they are. The first block gains entries that say where the part starts,
 * and by those a reader works out its origin and totals. */
#include "sampling/recording/excerpt.h"

#include <errno.h>

#include "sampling/recording/output.h"
#include "support/error.h"
#include "support/grow.h"
#include "support/sized.h"

struct tare_excerpt {
  struct tare_part described;
  struct run_part part;
  struct tare_sample_totals whole, totals;
  struct block next;
  unsigned char *added; /* entries, for after the chunks */
  size_t added_length, added_capacity;
  unsigned char buffer[BLOCK_HEADER_BYTES + MAX_BLOCK_BYTES];
  size_t chunk_count;
  struct held_chunk *chunks[];
};

static bool has_whole_run(const struct tare_excerpt *excerpt) {
  return excerpt->next.chunk == excerpt->chunk_count;
}

static void describe(struct tare_excerpt *excerpt, const struct window *window,
                     const struct tare_sampling *sampling) {
  struct run_part *part = &excerpt->part;
  *part = window->oldest->part;
  part->start.is_always_counted = !window->has_uncounted_span;
  excerpt->whole = excerpt->totals = window->totals;
  if (!has_whole_run(excerpt))
    excerpt->totals = part_totals(part, window->totals, sampling->budget);
  excerpt->described = (struct tare_part){
      .size = sizeof excerpt->described,
      .start_time = part->start.time,
      .start_unix_ns = part->start.unix_ns,
      .first_period = part->before.period ? part->before.period : sampling->period,
      .totals = &excerpt->totals};
}

int excerpt_make(struct tare_excerpt **result, const struct window *window, struct block next,
                 const struct tare_sampling *sampling) {
  struct tare_excerpt *excerpt =
      calloc(1, sizeof *excerpt + window->chunks * sizeof(struct held_chunk *));
  struct held_chunk *newest = excerpt ? held_chunk_copy(window->newest) : NULL;
  if (!newest) {
    free(excerpt);
    return fail_no_memory();
  }
  for (struct held_chunk *chunk = window->oldest; chunk->next; chunk = chunk->next) {
    atomic_fetch_add(&chunk->references, 1);
    excerpt->chunks[excerpt->chunk_count++] = chunk;
  }
  excerpt->chunks[excerpt->chunk_count++] = newest;
  excerpt->next = next;
  describe(excerpt, window, sampling);
  *result = excerpt;
  return 0;
}

const struct tare_part *tare_excerpt_part(const struct tare_excerpt *excerpt) {
  return excerpt ? &excerpt->described : NULL;
}

int tare_excerpt_add(const struct tare_record *record, void *context) {
  struct tare_excerpt *excerpt = context;
  size_t size = record && record->type < ENTRY_ORIGIN ? format_struct_size(record->type) : 0;
  if (!excerpt || !size || record->size < sizeof *record || is_sample_type(record->type))
    return fail(-EINVAL, "tare_excerpt_add() needs an excerpt, and a record that is no sample.");
  union any_record whole;
  sized_copy_out(&whole, size, record, record->size);
  unsigned char *end = format_put_restated(excerpt->buffer, ENTRY_REPEATED, 0, &whole.record);
  size_t length = (size_t)(end - excerpt->buffer);
  if (!GROW(excerpt->added, excerpt->added_capacity, excerpt->added_length + length))
    return fail_no_memory();
  memcpy(excerpt->added + excerpt->added_length, excerpt->buffer, length);
  excerpt->added_length += length;
  return 0;
}

/* The block still ends where it did, so the next one follows it. */
static int write_first_chunk(struct tare_excerpt *excerpt, int fd) {
  const struct held_chunk *chunk = excerpt->chunks[0];
  struct block block;
  block_take_header(chunk->bytes, &block);
  size_t size = BLOCK_HEADER_BYTES + block.length;
  unsigned char *end = mempcpy(excerpt->buffer, chunk->bytes, size);
  size_t more = has_whole_run(excerpt) ? 0 : (size_t)(part_put(end, &excerpt->part) - end);
  block.position -= more;
  int error = output_bytes(fd, excerpt->buffer, block_seal(excerpt->buffer, &block, end + more));
  return error ? error : output_bytes(fd, chunk->bytes + size, chunk->length - size);
}

static int write_last_blocks(struct tare_excerpt *excerpt, int fd) {
  struct block block = excerpt->next;
  struct cursor added = {excerpt->added, excerpt->added, false}, body;
  if (added.at) added.end += excerpt->added_length;
  for (bool is_last = false; !is_last;) {
    const unsigned char *start = added.at;
    unsigned char *end = excerpt->buffer + BLOCK_HEADER_BYTES;
    while (added.at != added.end && added.at - start < USUAL_BLOCK_BYTES)
      format_take_entry(&added, &body);
    if (start) end = mempcpy(end, start, (size_t)(added.at - start));
    is_last = added.at == added.end;
    if (is_last) end = format_put_entry(end, ENTRY_FINISHED, &excerpt->whole);
    int error = output_bytes(fd, excerpt->buffer, block_seal(excerpt->buffer, &block, end));
    if (error) return error;
  }
  return 0;
}

int tare_excerpt_write(struct tare_excerpt *excerpt, int fd) {
  if (!excerpt) return fail(-EINVAL, "the excerpt is NULL. Take one with tare_excerpt_open().");
  int error = output_preamble(fd);
  if (!error) error = write_first_chunk(excerpt, fd);
  for (size_t i = 1; !error && i < excerpt->chunk_count; i++)
    error = output_bytes(fd, excerpt->chunks[i]->bytes, excerpt->chunks[i]->length);
  if (!error) error = write_last_blocks(excerpt, fd);
  return error ? output_fail(error) : 0;
}

void tare_excerpt_close(struct tare_excerpt *excerpt) {
  if (!excerpt) return;
  for (size_t i = 0; i < excerpt->chunk_count; i++) held_chunk_release(excerpt->chunks[i]);
  free(excerpt->added);
  free(excerpt);
}
