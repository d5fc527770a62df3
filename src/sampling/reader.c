/* Reads a recording. A drain visits one CPU after another, so a record may be earlier than some of
 * the drain before, but of none before that. Merging two sorted drains therefore gives the order.
 */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel/descriptor_share.h"
#include "sampling/format.h"
#include "sampling/stream_list.h"
#include "support/error.h"
#include "support/grow.h"

/* A longer drain is sorted in parts. */
enum { MAX_DRAIN_RECORDS = 1 << 20, MAX_DRAIN_BYTES = 64 << 20, READ_BYTES = 1 << 18 };

struct held_record {
  struct tare_record record;
  uint32_t start, end; /* of its own fields, in the drain's bytes */
};

struct held_drain {
  struct held_record *records;
  unsigned char *bytes;
  size_t count, capacity, next, used, room;
};

struct tare_recording {
  FILE *file;
  long first_record;
  int ending; /* what loading has met, which may be ahead of the caller */
  bool is_exhausted;
  bool is_skipped[ENTRY_ORIGIN]; /* by type */
  struct tare_origin origin;
  struct tare_sampling sampling;
  struct tare_sample_totals totals;
  unsigned char *origin_bytes, *sampling_bytes, *stream_bytes[TARE_MAX_STREAMS];
  struct stream_list streams;
  struct held_drain older, newer;
  struct tare_record last;
  union any_record current;
  struct words words;
  size_t input_at, input_end;
  unsigned char input[READ_BYTES];
};

static void refill(struct tare_recording *reader) {
  size_t left = reader->input_end - reader->input_at;
  if (left >= MAX_NUMBER_BYTES + MAX_BODY_BYTES || feof(reader->file)) return;
  memmove(reader->input, reader->input + reader->input_at, left);
  reader->input_at = 0;
  reader->input_end = left + fread(reader->input + left, 1, READ_BYTES - left, reader->file);
}

/* Gives the next entry's body, or sets the ending. */
static bool take_entry(struct tare_recording *reader, struct cursor *body) {
  refill(reader);
  struct cursor in = {reader->input + reader->input_at, reader->input + reader->input_end, false};
  uint64_t length = take_number(&in);
  if (in.bad ? in.at < in.end : length == 0 || length > MAX_BODY_BYTES)
    reader->ending = TARE_ENDING_DAMAGED;
  else if (in.bad || length > (size_t)(in.end - in.at))
    reader->ending = TARE_ENDING_CUT_SHORT;
  if (reader->ending) return false;
  *body = (struct cursor){in.at, in.at + length, false};
  reader->input_at = (size_t)(body->end - reader->input);
  return true;
}

static bool is_sound(struct tare_recording *reader, struct cursor body, uint64_t type) {
  union any_record trial;
  format_take_fields(&body, type, &trial, &reader->words);
  if (body.bad || !is_sample_type(type)) return !body.bad;
  return trial.sample.kernel_depth <= trial.sample.chain_length &&
         trial.sample.stream < reader->streams.count;
}

static int hold(struct tare_recording *reader, struct held_drain *drain, struct cursor body,
                uint64_t type) {
  format_take_common(&body, &reader->last);
  size_t size = reader->is_skipped[type] ? 0 : format_struct_size(type);
  size_t length = (size_t)(body.end - body.at);
  if (body.bad || (size && !is_sound(reader, body, type))) reader->ending = TARE_ENDING_DAMAGED;
  if (reader->ending || !size) return 0;
  if (!GROW(drain->records, drain->capacity, drain->count + 1) ||
      !GROW(drain->bytes, drain->room, drain->used + length + 1))
    return fail_no_memory();
  reader->last.size = (uint32_t)size;
  reader->last.type = (uint32_t)type;
  memcpy(drain->bytes + drain->used, body.at, length);
  drain->records[drain->count++] =
      (struct held_record){reader->last, (uint32_t)drain->used, (uint32_t)(drain->used + length)};
  drain->used += length + 1; /* so that `start` also gives the order of arrival */
  return 0;
}

static void take_totals(struct tare_recording *reader, struct cursor body, uint64_t type) {
  struct tare_sample_totals totals = {.size = sizeof totals};
  format_take_fields(&body, type, &totals, &reader->words);
  if (body.bad) {
    reader->ending = TARE_ENDING_DAMAGED;
    return;
  }
  reader->totals = totals;
  if (type == ENTRY_FINISHED) reader->ending = TARE_ENDING_COMPLETE;
}

static int by_time(const void *left, const void *right) {
  const struct held_record *a = left, *b = right;
  if (a->record.time != b->record.time) return a->record.time < b->record.time ? -1 : 1;
  return a->start < b->start ? -1 : a->start > b->start;
}

static void sort_drain(struct held_drain *drain) {
  size_t sorted = 1;
  while (sorted < drain->count && by_time(&drain->records[sorted - 1], &drain->records[sorted]) < 0)
    sorted++;
  if (sorted < drain->count) qsort(drain->records, drain->count, sizeof *drain->records, by_time);
}

static int load_drain(struct tare_recording *reader, struct held_drain *drain) {
  drain->count = drain->next = drain->used = 0;
  struct cursor body;
  int error = 0;
  while (!error && !reader->ending && drain->count < MAX_DRAIN_RECORDS &&
         drain->used < MAX_DRAIN_BYTES && take_entry(reader, &body)) {
    uint64_t type = take_number(&body);
    if (type < ENTRY_ORIGIN) error = hold(reader, drain, body, type);
    if (type != ENTRY_DRAINED && type != ENTRY_FINISHED) continue;
    take_totals(reader, body, type);
    break;
  }
  sort_drain(drain);
  if (ferror(reader->file)) return fail(-EIO, "cannot read the recording: %s.", strerror(errno));
  return error;
}

int tare_recording_next(struct tare_recording *reader, const struct tare_record **record) {
  if (!reader || !record) return fail(-EINVAL, "tare_recording_next() was given NULL.");
  struct held_drain *older = &reader->older, *newer = &reader->newer;
  while (older->next == older->count) {
    reader->is_exhausted = reader->ending && newer->next == newer->count;
    if (reader->is_exhausted) return 0;
    struct held_drain spent = *older;
    *older = *newer;
    *newer = spent;
    int error = load_drain(reader, newer);
    if (error) return error;
  }
  struct held_drain *first = older;
  if (newer->next < newer->count &&
      newer->records[newer->next].record.time < older->records[older->next].record.time)
    first = newer;
  const struct held_record *held = &first->records[first->next++];
  struct cursor body = {first->bytes + held->start, first->bytes + held->end, false};
  reader->current.record = held->record;
  format_take_fields(&body, held->record.type, &reader->current, &reader->words);
  if (reader->streams.is_implied && is_sample_type(held->record.type))
    reader->current.sample.stream = stream_list_default(&reader->streams, held->record.type);
  *record = &reader->current.record;
  return 1;
}

int tare_recording_skip(struct tare_recording *reader, int type) {
  if (!reader || type < 0 || type >= ENTRY_ORIGIN)
    return fail(-EINVAL, "tare_recording_skip() needs a recording and an enum tare_record_type.");
  reader->is_skipped[type] = true;
  return 0;
}

static void start_over(struct tare_recording *reader) {
  reader->older.count = reader->older.next = reader->newer.count = reader->newer.next = 0;
  reader->last = (struct tare_record){0};
  reader->ending = TARE_ENDING_NOT_REACHED;
  reader->is_exhausted = false;
}

int tare_recording_rewind(struct tare_recording *reader) {
  if (!reader) return fail(-EINVAL, "tare_recording_rewind() was given NULL.");
  if (fseek(reader->file, reader->first_record, SEEK_SET) < 0)
    return fail(-errno, "cannot read the recording again: %s. Save it to a file first.",
                strerror(errno));
  reader->input_at = reader->input_end = 0;
  start_over(reader);
  return 0;
}

/* The strings point into *bytes. */
static bool take_heading(struct tare_recording *reader, uint64_t type, void *object,
                         unsigned char **bytes) {
  struct cursor body;
  size_t before = reader->input_end - reader->input_at;
  if (!take_entry(reader, &body)) return false;
  reader->first_record += (long)(before - (reader->input_end - reader->input_at));
  size_t length = (size_t)(body.end - body.at);
  if (!(*bytes = malloc(length))) return false;
  struct cursor copy = {memcpy(*bytes, body.at, length), *bytes + length, false};
  if (take_number(&copy) != type) return false;
  format_take_fields(&copy, type, object, &reader->words);
  return !copy.bad;
}

static bool take_streams(struct tare_recording *reader) {
  if (reader->sampling.stream_count > TARE_MAX_STREAMS) return false;
  for (size_t i = 0; i < reader->sampling.stream_count; i++)
    if (!take_heading(reader, ENTRY_STREAM, &reader->streams.items[i], &reader->stream_bytes[i]))
      return false;
  stream_list_attach(&reader->streams, &reader->sampling);
  return true;
}

static int take_preamble(struct tare_recording *reader, const char *path) {
  refill(reader);
  if (ferror(reader->file)) return fail(-errno, "cannot read \"%s\": %s.", path, strerror(errno));
  const unsigned char *bytes = reader->input;
  if (reader->input_end < PREAMBLE_BYTES || memcmp(bytes, TARE_RECORDING_MAGIC, MAGIC_BYTES) != 0)
    return fail(-EILSEQ, "%s is %s. `tare record` makes one.", path,
                reader->input_end ? "not a recording" : "empty, and so not a recording");
  uint32_t version = 0;
  for (int i = PREAMBLE_BYTES - 1; i >= MAGIC_BYTES; i--) version = version << 8 | bytes[i];
  if (version != TARE_RECORDING_VERSION)
    return fail(
        -ENOTSUP,
        "%s is a recording of version %u, and this tare reads version %d. Use a newer tare.", path,
        version, TARE_RECORDING_VERSION);
  reader->first_record = (long)(reader->input_at = PREAMBLE_BYTES);
  if (!take_heading(reader, ENTRY_ORIGIN, &reader->origin, &reader->origin_bytes) ||
      !take_heading(reader, ENTRY_SAMPLING, &reader->sampling, &reader->sampling_bytes) ||
      !take_streams(reader))
    return fail(-EBADMSG, "%s is cut short or damaged before its first record. Record it again.",
                path);
  return 0;
}

/* Sets errno if it gives NULL. */
static FILE *open_file(const char *path) {
  int fd = descriptor_off_streams(open(path, O_RDONLY | O_CLOEXEC));
  FILE *file = fd < 0 ? NULL : fdopen(fd, "rb");
  int error = fd < 0 ? -fd : errno;
  if (fd >= 0 && !file) close(fd);
  errno = error;
  return file;
}

int tare_recording_open(struct tare_recording **result, const char *path) {
  if (!result || !path) return fail(-EINVAL, "tare_recording_open() was given NULL.");
  *result = NULL;
  struct tare_recording *reader = calloc(1, sizeof *reader);
  if (!reader) return fail_no_memory();
  reader->origin.size = sizeof reader->origin;
  reader->sampling.size = sizeof reader->sampling;
  reader->totals = (struct tare_sample_totals){
      .size = sizeof reader->totals, .events = TARE_MISSING, .spent = NAN};
  reader->file = open_file(path);
  int error = reader->file ? take_preamble(reader, path)
                           : fail(-errno, "cannot read \"%s\": %s.", path, strerror(errno));
  if (error)
    tare_recording_close(reader);
  else
    *result = reader;
  return error;
}

const struct tare_origin *tare_recording_origin(const struct tare_recording *reader) {
  return reader ? &reader->origin : NULL;
}

const struct tare_sampling *tare_recording_sampling(const struct tare_recording *reader) {
  return reader ? &reader->sampling : NULL;
}

const struct tare_sample_totals *tare_recording_totals(const struct tare_recording *reader) {
  return reader ? &reader->totals : NULL;
}

int tare_recording_ending(const struct tare_recording *reader) {
  return reader && reader->is_exhausted ? reader->ending : TARE_ENDING_NOT_REACHED;
}

void tare_recording_close(struct tare_recording *reader) {
  if (!reader) return;
  if (reader->file) fclose(reader->file);
  free(reader->older.records);
  free(reader->older.bytes);
  free(reader->newer.records);
  free(reader->newer.bytes);
  free(reader->origin_bytes);
  free(reader->sampling_bytes);
  for (size_t i = 0; i < TARE_MAX_STREAMS; i++) free(reader->stream_bytes[i]);
  free(reader);
}
