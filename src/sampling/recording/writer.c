/* Writes a recording. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "sampling/recording/block.h"
#include "sampling/recording/excerpt.h"
#include "sampling/recording/heading.h"
#include "sampling/recording/history.h"
#include "sampling/recording/output.h"
#include "support/error.h"
#include "support/hints.h"
#include "support/sized.h"

/* A chunk ends with the first drain at which it is this large or this old, unless more than one
 * part in CHUNK_PARTS of it only repeats earlier ones. */
enum { CHUNK_BYTES = 1 << 20, CHUNK_PARTS = 5 };
static const uint64_t chunk_ns = UINT64_C(10000000000);

struct tare_writer {
  unsigned char *out;
  const unsigned char *write_at; /* the buffer's start after an error, so that each call fails */
  uint64_t latest, latest_of_last_drain; /* times of records */
  struct recent recent;
  int fd, error;
  struct window *window; /* which takes the blocks in place of `fd`; or NULL */
  struct block block;    /* that is being filled */
  uint64_t chunk_position, chunk_time, repeated_bytes;
  struct heading heading;
  struct history history;
  unsigned char buffer[BLOCK_HEADER_BYTES + MAX_BLOCK_BYTES];
};

static unsigned char *entries_of(struct tare_writer *writer) {
  return writer->buffer + BLOCK_HEADER_BYTES;
}

static void set_error(struct tare_writer *writer, int error) {
  if (!writer->error) writer->error = error;
  writer->write_at = writer->buffer;
}

static int put_out(struct tare_writer *writer, size_t size) {
  if (!writer->window) return output_bytes(writer->fd, writer->buffer, size);
  return window_append(writer->window, writer->buffer, size) ? 0 : -ENOMEM;
}

NEVER_INLINE int write_block(struct tare_writer *writer) {
  if (writer->out > entries_of(writer) && !writer->error) {
    int error = put_out(writer, block_seal(writer->buffer, &writer->block, writer->out));
    if (error) set_error(writer, error);
  }
  writer->out = entries_of(writer);
  return writer->error ? output_fail(writer->error) : 0;
}

ALWAYS_INLINE int advance_to(struct tare_writer *writer, unsigned char *end) {
  writer->out = end;
  return LIKELY(end < writer->write_at) ? 0 : write_block(writer);
}

static void restate(uint32_t entry, uint32_t known_in, const struct tare_record *record,
                    void *context) {
  struct tare_writer *writer = context;
  unsigned char *end = format_put_restated(writer->out, entry, known_in, record);
  writer->repeated_bytes += (size_t)(end - writer->out);
  advance_to(writer, end);
}

static int start_chunk(struct tare_writer *writer) {
  if (writer->window && !window_start_chunk(writer->window)) set_error(writer, -ENOMEM);
  writer->block.chunk++;
  writer->block.starts_chunk = true;
  writer->chunk_position = writer->block.position;
  writer->chunk_time = writer->latest;
  writer->repeated_bytes = writer->heading.length;
  writer->recent = (struct recent){0};
  struct chunk_start start = {writer->history.settled_time, writer->latest};
  unsigned char *out = format_put_entry(writer->out, ENTRY_CHUNK, &start);
  memcpy(out, writer->heading.bytes, writer->heading.length);
  advance_to(writer, out + writer->heading.length);
  history_start_chunk(&writer->history, writer->block.chunk);
  return writer->error ? write_block(writer) : 0;
}

static bool is_chunk_over(struct tare_writer *writer, const struct tare_sample_totals *totals) {
  uint64_t bytes =
      writer->block.position - writer->chunk_position + (size_t)(writer->out - writer->buffer);
  bool repeats_little = bytes >= CHUNK_PARTS * writer->repeated_bytes;
  if (writer->window) {
    return window_end_drain(writer->window, totals, repeats_little && bytes >= CHUNK_BYTES, bytes,
                            bytes - writer->repeated_bytes);
  }
  if (!writer->chunk_time) writer->chunk_time = writer->latest;
  return repeats_little &&
         (bytes >= CHUNK_BYTES || writer->latest - writer->chunk_time >= chunk_ns);
}

static void free_writer(struct tare_writer *writer) {
  window_free(writer->window);
  history_free(&writer->history);
  free(writer->heading.bytes);
  free(writer);
}

/* The blocks go to `fd`, or if `most_bytes` is not 0 to a window. */
struct destination {
  int fd;
  uint64_t most_ns, most_bytes;
};

static int start_recording(struct tare_writer *writer, struct destination destination) {
  const struct tare_origin *origin = &writer->heading.origin;
  if (destination.most_bytes) {
    writer->window = window_make(destination.most_ns, destination.most_bytes, origin->start_time,
                                 origin->start_unix_ns);
    if (!writer->window) return fail_no_memory();
  } else {
    int error = output_preamble(writer->fd = destination.fd);
    if (error) return output_fail(error);
  }
  writer->block.position = PREAMBLE_BYTES;
  writer->block.recording =
      (uint32_t)(block_checksum(writer->heading.bytes, writer->heading.length) >> 32);
  start_chunk(writer);
  return write_block(writer);
}

static int open_writer(struct tare_writer **result, struct destination destination,
                       const struct tare_origin *origin, const struct tare_sampling *sampling) {
  if (!result || !sampling) return fail(-EINVAL, "a writer needs a place to go, and a sampling.");
  *result = NULL;
  struct tare_writer *writer = malloc(sizeof *writer);
  if (!writer) return fail_no_memory();
  memset(writer, 0, offsetof(struct tare_writer, buffer));
  writer->out = entries_of(writer);
  writer->write_at = writer->out + USUAL_BLOCK_BYTES;
  writer->history.restate = restate;
  writer->history.context = writer;
  int error = heading_make(&writer->heading, origin, sampling, writer->buffer);
  if (!error) error = start_recording(writer, destination);
  if (error)
    free_writer(writer);
  else
    *result = writer;
  return error;
}

int tare_writer_open(struct tare_writer **writer, int fd, const struct tare_origin *origin,
                     const struct tare_sampling *sampling) {
  return open_writer(writer, (struct destination){.fd = fd}, origin, sampling);
}

int tare_writer_open_window(struct tare_writer **writer, uint64_t ns, uint64_t bytes,
                            const struct tare_origin *origin,
                            const struct tare_sampling *sampling) {
  if (!bytes) return fail(-EINVAL, "a window needs a limit in bytes.");
  return open_writer(writer, (struct destination){-1, ns, bytes}, origin, sampling);
}

static int check_sample(const struct heading *heading, struct tare_sample *sample) {
  if (heading->has_implied_streams || sample->record.size <= offsetof(struct tare_sample, stream))
    sample->stream = heading_default_stream(heading, sample->record.type);
  if (sample->stream >= heading->sampling.stream_count)
    return fail(-EINVAL, "a sample names stream %u, and the recording has %u streams.",
                sample->stream, (unsigned)heading->sampling.stream_count);
  if (sample->byte_count > MAX_SAMPLE_BYTES)
    return fail(-E2BIG, "a sample has %u bytes, and can have at most %d.", sample->byte_count,
                MAX_SAMPLE_BYTES);
  return 0;
}

NEVER_INLINE int add_in_full(const struct tare_record *record, struct tare_writer *writer) {
  size_t size = record && record->type < ENTRY_ORIGIN ? format_struct_size(record->type) : 0;
  if (!writer || !size || record->size < sizeof *record)
    return fail(-EINVAL, "tare_writer_add() needs a writer, and a record with its type and size.");
  union any_record whole;
  sized_copy_out(&whole, size, record, record->size);
  int error = is_sample_type(record->type) ? check_sample(&writer->heading, &whole.sample) : 0;
  if (error) return error;
  if (!history_add(&writer->history, &whole)) set_error(writer, -ENOMEM);
  if (record->type == TARE_RECORD_SPAN && writer->window)
    window_see_span(writer->window, &whole.span);
  if (record->time > writer->latest) writer->latest = record->time;
  recent_add_thread(&writer->recent, record);
  unsigned char *end = format_put_record(writer->out + 1, &whole.record, &writer->recent.last);
  return advance_to(writer, format_end_entry(writer->out, end));
}

/* With a thread for each request, every other mark is the first of its thread. */
NEVER_INLINE int add_first_mark(const struct tare_record *record, struct tare_writer *writer) {
  history_need_name(&writer->history, record->pid, record->tid);
  if (record->time > writer->latest) writer->latest = record->time;
  recent_add_thread(&writer->recent, record);
  unsigned char *end = format_put_common(writer->out + 1, record, &writer->recent.last);
  end = put_number(end, ((const struct tare_mark *)record)->id);
  return advance_to(writer, format_end_entry(writer->out, end));
}

/* Marks and switches are by far the most records, and the recorder's time counts against the
 * budget. A recent thread has had its name restated, so these need nothing of the history. */
ALWAYS_INLINE int add_briefly(const struct tare_record *record, struct tare_writer *writer,
                              bool is_mark) {
  if (record->size < (is_mark ? sizeof(struct tare_mark) : sizeof *record) ||
      record->flags > UINT8_MAX || record->cpu != writer->recent.last.cpu)
    return add_in_full(record, writer);
  if (!recent_has_thread(&writer->recent, record))
    return is_mark ? add_first_mark(record, writer) : add_in_full(record, writer);
  uint64_t time = record->time, step = time - writer->recent.last.time;
  if ((int64_t)step != (int32_t)step) return add_in_full(record, writer);

  writer->recent.last.time = time;
  if (time > writer->latest) writer->latest = time;
  unsigned char *out = writer->out;
  out[1] = (unsigned char)(ENTRY_SHORT + record->type);
  out[2] = (unsigned char)record->tid;
  out[3] = (unsigned char)record->flags;
  put_32(out + 4, (uint32_t)step);
  size_t length = SHORT_BODY_BYTES;
  if (is_mark) {
    uint64_t id = ((const struct tare_mark *)record)->id;
    put_64(out + 1 + length, id);
    length += (unsigned)(63 - __builtin_clzll(id | 1)) / 8 + 1;
  }
  out[0] = (unsigned char)length;
  return advance_to(writer, out + 1 + length);
}

int tare_writer_add(const struct tare_record *record, void *writer) {
  if (writer && record) {
    if (is_mark_type(record->type)) return add_briefly(record, writer, true);
    if (is_switch_type(record->type)) return add_briefly(record, writer, false);
  }
  return add_in_full(record, writer);
}

static int add_totals(struct tare_writer *writer, uint32_t type, struct tare_sample_totals *totals,
                      const struct tare_sample_totals *given) {
  if (!writer || !given) return fail(-EINVAL, "a writer and totals are needed to end a drain.");
  int error = sized_copy_in(totals, sizeof *totals, given, "tare_sample_totals");
  if (!error) writer->out = format_put_entry(writer->out, type, totals);
  return error;
}

int tare_writer_flush(struct tare_writer *writer, const struct tare_sample_totals *given) {
  struct tare_sample_totals totals;
  int error = add_totals(writer, ENTRY_DRAINED, &totals, given);
  if (error) return error;
  if (!history_end_drain(&writer->history, writer->latest_of_last_drain))
    set_error(writer, -ENOMEM);
  writer->latest_of_last_drain = writer->latest;
  bool ends_chunk = writer->block.ends_chunk = is_chunk_over(writer, &totals);
  error = write_block(writer);
  if (writer->window) window_trim(writer->window);
  return !error && ends_chunk ? start_chunk(writer) : error;
}

int tare_excerpt_open(struct tare_excerpt **excerpt, struct tare_writer *writer) {
  if (!excerpt || !writer || !writer->window)
    return fail(-EINVAL, "an excerpt needs a place to go, and the writer of a window.");
  *excerpt = NULL;
  int error = write_block(writer); /* the heading of a chunk that has just begun */
  if (error) return error;
  return excerpt_make(excerpt, writer->window, writer->block, &writer->heading.sampling);
}

int tare_writer_close(struct tare_writer *writer, const struct tare_sample_totals *given) {
  if (!writer) return 0;
  struct tare_sample_totals totals;
  int error = given ? add_totals(writer, ENTRY_FINISHED, &totals, given) : 0;
  if (!error) error = write_block(writer);
  free_writer(writer);
  return error;
}
