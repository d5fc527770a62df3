/* Writes a recording. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "kernel/cpu.h"
#include "kernel/syscalls.h"
#include "kernel/ticks.h"
#include "sampling/format.h"
#include "sampling/stream_list.h"
#include "support/error.h"
#include "support/hints.h"
#include "support/sized.h"
#include "support/text.h"

enum { WRITE_AT_BYTES = 65536 };

struct tare_writer {
  int fd, error;
  struct stream_list streams;
  struct tare_record last;
  size_t used;
  unsigned char buffer[WRITE_AT_BYTES + MAX_NUMBER_BYTES + MAX_BODY_BYTES];
};

static int writer_failure(const struct tare_writer *writer) {
  return fail(writer->error, "cannot write the recording: %s.", strerror(-writer->error));
}

static int write_buffer(struct tare_writer *writer) {
  for (size_t done = 0; done < writer->used && !writer->error;) {
    ssize_t written = write(writer->fd, writer->buffer + done, writer->used - done);
    if (written > 0)
      done += (size_t)written;
    else if (written == 0 || errno != EINTR)
      writer->error = written ? -errno : -ENOSPC;
  }
  writer->used = 0;
  return writer->error ? writer_failure(writer) : 0;
}

/* Most bodies are short, so one byte is left for the length, and a longer body is moved. */
static int add_entry(struct tare_writer *writer, uint32_t type, const void *object) {
  unsigned char *start = writer->buffer + writer->used, *body = start + 1;
  unsigned char *end = put_number(body, type);
  if (type < ENTRY_ORIGIN) end = format_put_common(end, object, &writer->last);
  size_t length = (size_t)(format_put_fields(end, type, object) - body), length_bytes = 1;
  for (size_t rest = length >> 7; rest; rest >>= 7) length_bytes++;
  if (length_bytes > 1) memmove(start + length_bytes, body, length);
  put_number(start, length);
  writer->used += length_bytes + length;
  return writer->used >= WRITE_AT_BYTES || writer->error ? write_buffer(writer) : 0;
}

static int add_origin(struct tare_writer *writer, struct tare_origin origin) {
  struct utsname system = {0};
  char cpu_name[CPU_TEXT_SIZE], boot_id[64] = "";
  struct timespec now;
  uname(&system);
  arch_cpu_name(cpu_name);
  sys_read_file("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
  clock_gettime(CLOCK_REALTIME, &now);
  if (!origin.host) origin.host = system.nodename;
  if (!origin.kernel) origin.kernel = system.release;
  if (!origin.architecture) origin.architecture = system.machine;
  if (!origin.cpu_name) origin.cpu_name = cpu_name;
  if (!origin.boot_id) origin.boot_id = text_trim(boot_id);
  if (!origin.tare_version) origin.tare_version = TARE_VERSION;
  if (!origin.start_time) origin.start_time = ticks_clock_ns();
  if (!origin.start_unix_ns)
    origin.start_unix_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
  if (!origin.cpus) origin.cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
  return add_entry(writer, ENTRY_ORIGIN, &origin);
}

static int add_sampling(struct tare_writer *writer, struct tare_sampling sampling) {
  if (!sampling.streams) sampling.stream_count = 0;
  if (sampling.stream_count > TARE_MAX_STREAMS)
    return fail(-E2BIG, "a recording can have at most %d streams.", TARE_MAX_STREAMS);
  struct tare_stream *streams = writer->streams.items;
  int error = 0;
  for (size_t i = 0; !error && i < sampling.stream_count; i++)
    error = sized_copy_in(&streams[i], sizeof streams[i], sampling.streams[i], "tare_stream");
  if (error) return error;
  stream_list_attach(&writer->streams, &sampling);
  error = add_entry(writer, ENTRY_SAMPLING, &sampling);
  for (size_t i = 0; !error && i < sampling.stream_count; i++)
    error = add_entry(writer, ENTRY_STREAM, &streams[i]);
  return error;
}

int tare_writer_open(struct tare_writer **result, int fd, const struct tare_origin *given_origin,
                     const struct tare_sampling *given_sampling) {
  if (!result || !given_sampling)
    return fail(-EINVAL, "tare_writer_open() needs a place for the writer, and a sampling.");
  *result = NULL;
  struct tare_origin origin;
  struct tare_sampling sampling;
  int error = sized_copy_in(&origin, sizeof origin, given_origin, "tare_origin");
  if (!error) error = sized_copy_in(&sampling, sizeof sampling, given_sampling, "tare_sampling");
  if (error) return error;
  struct tare_writer *writer = calloc(1, sizeof *writer);
  if (!writer) return fail_no_memory();
  writer->fd = fd;
  memcpy(writer->buffer, TARE_RECORDING_MAGIC, MAGIC_BYTES);
  writer->buffer[MAGIC_BYTES] = TARE_RECORDING_VERSION;
  writer->used = PREAMBLE_BYTES;
  error = add_origin(writer, origin);
  if (!error) error = add_sampling(writer, sampling);
  if (!error) error = write_buffer(writer);
  if (error)
    free(writer);
  else
    *result = writer;
  return error;
}

/* Marks are by far the most records, and the recorder's time counts against the budget. */
static int add_mark(struct tare_writer *writer, const struct tare_mark *given) {
  const struct tare_mark mark = *given; /* so that no store of a byte can seem to change these */
  struct tare_record last = writer->last;
  unsigned char *start = writer->buffer + writer->used;
  unsigned char *end = put_number(format_put_common(start + 2, &mark.record, &last), mark.id);
  start[0] = (unsigned char)(end - start - 1);
  start[1] = (unsigned char)mark.record.type;
  writer->last = last;
  writer->used = (size_t)(end - writer->buffer);
  return writer->used >= WRITE_AT_BYTES || writer->error ? write_buffer(writer) : 0;
}

NEVER_INLINE int add_any_record(const struct tare_record *record, struct tare_writer *writer) {
  size_t size = record && record->type < ENTRY_ORIGIN ? format_struct_size(record->type) : 0;
  if (!writer || !size || record->size < sizeof *record)
    return fail(-EINVAL, "tare_writer_add() needs a writer, and a record with its type and size.");
  union any_record whole;
  sized_copy_out(&whole, size, record, record->size);
  if (is_sample_type(record->type)) {
    /* In the first release's struct, `stream` was padding. */
    if (writer->streams.is_implied || record->size <= offsetof(struct tare_sample, bytes))
      whole.sample.stream = stream_list_default(&writer->streams, record->type);
    if (whole.sample.stream >= writer->streams.count)
      return fail(-EINVAL, "a sample names stream %u, and the recording has %u streams.",
                  whole.sample.stream, writer->streams.count);
    if (whole.sample.byte_count > MAX_SAMPLE_BYTES)
      return fail(-E2BIG, "a sample has %u bytes, and can have at most %d.",
                  whole.sample.byte_count, MAX_SAMPLE_BYTES);
  }
  return add_entry(writer, record->type, &whole);
}

int tare_writer_add(const struct tare_record *record, void *writer) {
  bool is_mark = writer && record && record->type >= TARE_RECORD_BEGIN &&
                 record->type <= TARE_RECORD_RESUME && record->size >= sizeof(struct tare_mark);
  return is_mark ? add_mark(writer, (const struct tare_mark *)record)
                 : add_any_record(record, writer);
}

static int add_totals(struct tare_writer *writer, uint32_t type,
                      const struct tare_sample_totals *given) {
  if (!writer || !given) return fail(-EINVAL, "a writer and totals are needed to end a drain.");
  struct tare_sample_totals totals;
  int error = sized_copy_in(&totals, sizeof totals, given, "tare_sample_totals");
  if (!error) error = add_entry(writer, type, &totals);
  return error ? error : write_buffer(writer);
}

int tare_writer_flush(struct tare_writer *writer, const struct tare_sample_totals *totals) {
  return add_totals(writer, ENTRY_DRAINED, totals);
}

int tare_writer_close(struct tare_writer *writer, const struct tare_sample_totals *totals) {
  if (!writer) return 0;
  int error = totals ? add_totals(writer, ENTRY_FINISHED, totals) : write_buffer(writer);
  free(writer);
  return error;
}
