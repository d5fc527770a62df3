/* Writes to standard output the recording that standard input describes.
 *
 *   write_recording EVENT UNIT FLAGS HAS_TIME TOTAL COMMAND ON_CPUS COMPLETE SWITCH_COST
 *                   COUNTED_EVENTS PROBES RANK WAKERS [BOOT_ID]
 *
 * A line is a record: its type, flags, pid, tid and time, then its own fields, texts in hex. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tare/recording.h>
#include <unistd.h>

enum { DEEPEST = 64, MOST_COUNTS = 8, MOST_STREAMS = TARE_ROLE_TOTAL + 3 };

union any_record {
  struct tare_record record;
  struct tare_sample sample;
  struct tare_mark mark;
  struct tare_mapping mapping;
  struct tare_task task;
  struct tare_gap gap;
  struct tare_periods periods;
  struct tare_note note;
  struct tare_span span;
  struct tare_usage usage;
  struct tare_kind_mark kind;
  struct tare_counts counts;
  struct tare_wait wait;
};

static char *cursor;

static uint64_t number(void) {
  return strtoull(cursor, &cursor, 10);
}

/* "x6869" is "hi". It is decoded in place. */
static const char *text(void) {
  char *start = cursor, *end = start;
  for (cursor += 2; *cursor != ' ' && *cursor != '\n'; cursor += 2) {
    *end++ = (char)strtol((char[]){cursor[0], cursor[1], 0}, NULL, 16);
  }
  *end = '\0';
  return start;
}

static void read_sample(struct tare_sample *sample) {
  static uint64_t chain[DEEPEST];
  uint64_t *fields[] = {&sample->period, &sample->tag, &sample->address, &sample->data_source,
                        &sample->latency};
  for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) *fields[i] = number();
  sample->kernel_depth = (uint32_t)number();
  while (*cursor == ' ' && sample->chain_length < DEEPEST) chain[sample->chain_length++] = number();
  sample->chain = chain;
  sample->ip = chain[0];
  sample->stream = sample->record.type == TARE_RECORD_FAULT;
}

static void read_counts(struct tare_counts *counts) {
  static int64_t values[MOST_COUNTS];
  while (*cursor == ' ' && counts->count < MOST_COUNTS)
    values[counts->count++] = strtoll(cursor, &cursor, 10);
  counts->values = values;
}

static void read_fields(union any_record *any) {
  switch (any->record.type) {
    case TARE_RECORD_SAMPLE:
    case TARE_RECORD_FAULT:
    case TARE_RECORD_USER_STATE:
    case TARE_RECORD_WAIT_STACK:
    case TARE_RECORD_WAKER_STACK:
      read_sample(&any->sample);
      break;
    case TARE_RECORD_MAPPING:
      any->mapping.start = number();
      any->mapping.length = number();
      any->mapping.offset = number();
      any->mapping.file_size = number();
      any->mapping.file_mtime_ns = number();
      any->mapping.path = text();
      any->mapping.build_id = text();
      break;
    case TARE_RECORD_NAME:
    case TARE_RECORD_EXEC:
    case TARE_RECORD_FORK:
      any->task.parent_pid = any->task.parent_tid = (int32_t)number();
      any->task.name = text();
      break;
    case TARE_RECORD_LOST:
    case TARE_RECORD_DROPPED:
      any->gap.since = number();
      any->gap.count = number();
      break;
    case TARE_RECORD_PERIOD:
      any->periods.period = number();
      any->periods.fault_period = number();
      break;
    case TARE_RECORD_SPAN:
      any->span.since = number();
      any->span.streams = number();
      any->span.cpu_ns = number();
      any->span.events = strtoll(cursor, &cursor, 10);
      any->span.cost_ns = number();
      break;
    case TARE_RECORD_USAGE:
      any->usage.cpu_ns = number();
      any->usage.waits = number();
      any->usage.preemptions = number();
      any->usage.faults = number();
      break;
    case TARE_RECORD_NOTE:
      any->note.text = text();
      break;
    case TARE_RECORD_KIND:
      any->kind.name = text();
      break;
    case TARE_RECORD_COUNTS:
      read_counts(&any->counts);
      break;
    case TARE_RECORD_WAIT:
      any->wait.since = number();
      any->wait.other_pid = (int32_t)number();
      any->wait.other_tid = (int32_t)number();
      any->wait.other_name = text();
      break;
    default:
      any->mark.id = number();
  }
}

int main(int count, char **words) {
  if (count < 14) return 2;
  struct tare_stream streams[MOST_STREAMS];
  const struct tare_stream *pointers[MOST_STREAMS];
  for (int i = 0; i < MOST_STREAMS; i++) {
    streams[i] = (struct tare_stream){
        .size = sizeof *streams, .event = words[1], .role = i + 1, .on_cpus = words[7][0] == '1'};
    pointers[i] = &streams[i];
  }
  size_t stream_count = TARE_ROLE_TOTAL;
  if (words[11][0] == '1') streams[stream_count++].role = TARE_ROLE_BEGINS;
  if (words[13][0] == '1') {
    streams[stream_count++].role = TARE_ROLE_WAITS;
    streams[stream_count++].role = TARE_ROLE_WAKERS;
  }
  struct tare_sampling sampling = {.size = sizeof sampling,
                                   .event = words[1],
                                   .unit = words[2],
                                   .flags = strtoull(words[3], NULL, 10),
                                   .type = PERF_TYPE_SOFTWARE,
                                   .period = 1000000,
                                   .mechanism = TARE_BY_TIMER,
                                   .has_time = words[4][0] == '1',
                                   .streams = pointers,
                                   .stream_count = stream_count,
                                   .request_events = words[10]};
  struct tare_sample_totals totals = {.size = sizeof totals,
                                      .events = strtoll(words[5], NULL, 10),
                                      .coverage = 1,
                                      .switch_cost = strtoull(words[9], NULL, 10),
                                      .period = sampling.period,
                                      .spent = NAN};
  totals.cpu_ns = totals.events == TARE_MISSING ? 0 : (uint64_t)totals.events;
  uint64_t cpu_of_spans = 0;
  struct tare_origin origin = {.size = sizeof origin,
                               .command = words[6],
                               .boot_id = words[14],
                               .start_time = 1,
                               .rank = strtoll(words[12], NULL, 10)};
  struct tare_writer *writer;
  int result = tare_writer_open(&writer, STDOUT_FILENO, &origin, &sampling);
  for (char line[16384]; result >= 0 && (cursor = fgets(line, sizeof line, stdin));) {
    if (*line == '\n') { /* an empty line ends a drain */
      result = tare_writer_flush(writer, &totals);
      continue;
    }
    union any_record any;
    memset(&any, 0, sizeof any);
    any.record.size = sizeof any;
    any.record.type = (uint32_t)number();
    any.record.flags = (uint32_t)number();
    any.record.pid = (int32_t)number();
    any.record.tid = (int32_t)number();
    any.record.time = number();
    read_fields(&any);
    if (any.record.type == TARE_RECORD_SPAN) totals.cpu_ns = cpu_of_spans += any.span.cpu_ns;
    result = tare_writer_add(&any.record, writer);
  }
  bool is_complete = words[8][0] == '1';
  if (result >= 0 && !is_complete) result = tare_writer_flush(writer, &totals);
  if (result >= 0) result = tare_writer_close(writer, is_complete ? &totals : NULL);
  return result < 0 ? fprintf(stderr, "%s\n", tare_last_error()), 1 : 0;
}
