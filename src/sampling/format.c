#include "sampling/format.h"

#include "support/hints.h"

enum field_kind {
  FIELD_NONE,
  FIELD_32,
  FIELD_64,
  FIELD_INDEX,
  FIELD_TEXT,
  FIELD_LIST,
  FIELD_BYTES
};

struct field {
  unsigned char kind;
  unsigned short offset, count_offset;
};

struct entry_shape {
  size_t size;
  struct field fields[MAX_FIELDS];
};

/* A double is stored as its bits. New fields go at the end of their shape. */
#define NUMBER(name) \
  { sizeof(((TYPE *)0)->name) == 4 ? FIELD_32 : FIELD_64, offsetof(TYPE, name), 0 }
/* Stored plus one, so that it is -1 in an entry that lacks it. */
#define INDEX(name) \
  { FIELD_INDEX, offsetof(TYPE, name), 0 }
#define TEXT(name) \
  { FIELD_TEXT, offsetof(TYPE, name), 0 }
#define LIST(name, count) \
  { FIELD_LIST, offsetof(TYPE, name), offsetof(TYPE, count) }
#define BYTES(name, count) \
  { FIELD_BYTES, offsetof(TYPE, name), offsetof(TYPE, count) }

/* clang-format off */
static const struct entry_shape bare = {sizeof(struct tare_record), {{FIELD_NONE, 0, 0}}};
#define TYPE struct tare_sample
static const struct entry_shape sample = {sizeof(TYPE), {
    NUMBER(ip), NUMBER(period), NUMBER(tag), NUMBER(address), NUMBER(data_source), NUMBER(latency),
    NUMBER(kernel_depth), LIST(chain, chain_length), LIST(registers, register_count),
    NUMBER(stream), BYTES(bytes, byte_count)}};
#undef TYPE
#define TYPE struct tare_mark
static const struct entry_shape mark = {sizeof(TYPE), {NUMBER(id)}};
#undef TYPE
#define TYPE struct tare_mapping
static const struct entry_shape mapping = {sizeof(TYPE), {
    NUMBER(start), NUMBER(length), NUMBER(offset), TEXT(path), TEXT(build_id), NUMBER(file_size),
    NUMBER(file_mtime_ns)}};
#undef TYPE
#define TYPE struct tare_task
static const struct entry_shape task = {sizeof(TYPE), {
    NUMBER(parent_pid), NUMBER(parent_tid), TEXT(name)}};
#undef TYPE
#define TYPE struct tare_gap
static const struct entry_shape gap = {sizeof(TYPE), {NUMBER(since), NUMBER(count)}};
#undef TYPE
#define TYPE struct tare_periods
static const struct entry_shape periods = {sizeof(TYPE), {NUMBER(period), NUMBER(fault_period)}};
#undef TYPE
#define TYPE struct tare_note
static const struct entry_shape note = {sizeof(TYPE), {TEXT(text)}};
#undef TYPE
#define TYPE struct tare_span
static const struct entry_shape span = {sizeof(TYPE), {
    NUMBER(since), NUMBER(streams), NUMBER(cpu_ns), NUMBER(events), NUMBER(cost_ns)}};
#undef TYPE
#define TYPE struct tare_usage
static const struct entry_shape usage = {sizeof(TYPE), {
    NUMBER(cpu_ns), NUMBER(waits), NUMBER(preemptions), NUMBER(faults)}};
#undef TYPE
#define TYPE struct tare_kind_mark
static const struct entry_shape kind = {sizeof(TYPE), {TEXT(name)}};
#undef TYPE
#define TYPE struct tare_counts
static const struct entry_shape counts = {sizeof(TYPE), {LIST(values, count)}};
#undef TYPE
#define TYPE struct tare_wait
static const struct entry_shape wait = {sizeof(TYPE), {
    NUMBER(since), NUMBER(other_pid), NUMBER(other_tid), TEXT(other_name)}};
#undef TYPE
#define TYPE struct tare_symbol
static const struct entry_shape symbol = {sizeof(TYPE), {
    TEXT(path), TEXT(build_id), NUMBER(file_size), NUMBER(file_mtime_ns), NUMBER(offset),
    NUMBER(length), TEXT(name)}};
#undef TYPE
#define TYPE struct tare_origin
static const struct entry_shape origin = {sizeof(TYPE), {
    TEXT(command), TEXT(host), TEXT(kernel), TEXT(architecture), TEXT(cpu_name), TEXT(boot_id),
    TEXT(tare_version), NUMBER(start_time), NUMBER(start_unix_ns), NUMBER(cpus), INDEX(rank)}};
#undef TYPE
#define TYPE struct tare_sampling
static const struct entry_shape sampling = {sizeof(TYPE), {
    TEXT(event), TEXT(unit), NUMBER(flags), NUMBER(type), NUMBER(config), NUMBER(sample_type),
    NUMBER(register_mask), NUMBER(asked_period), NUMBER(period), NUMBER(least_period),
    NUMBER(max_rate), NUMBER(ring_bytes), NUMBER(watermark_bytes), NUMBER(budget),
    NUMBER(mechanism), NUMBER(precision), NUMBER(pid), NUMBER(has_time), NUMBER(asked_rate),
    NUMBER(rate), NUMBER(batch), NUMBER(stream_count), NUMBER(batched_rate), NUMBER(stack_bytes),
    TEXT(request_events)}};
#undef TYPE
#define TYPE struct tare_stream
static const struct entry_shape stream = {sizeof(TYPE), {
    TEXT(event), NUMBER(type), NUMBER(config), NUMBER(sample_type), NUMBER(share), NUMBER(role),
    NUMBER(on_cpus)}};
#undef TYPE
#define TYPE struct chunk_start
static const struct entry_shape chunk = {sizeof(TYPE), {NUMBER(settled), NUMBER(latest)}};
#undef TYPE
#define TYPE struct part_start
static const struct entry_shape part = {sizeof(TYPE), {
    NUMBER(time), NUMBER(unix_ns), NUMBER(lacks_records), NUMBER(is_always_counted)}};
#undef TYPE
#define TYPE struct tare_sample_totals
static const struct entry_shape totals = {sizeof(TYPE), {
    NUMBER(events), NUMBER(coverage), NUMBER(cpu_ns), NUMBER(elapsed_ns), NUMBER(samples),
    NUMBER(sampled_events), NUMBER(lost), NUMBER(throttles), NUMBER(fault_samples),
    NUMBER(switches), NUMBER(marks), NUMBER(requests), NUMBER(unbalanced_marks),
    NUMBER(dropped_marks), NUMBER(period), NUMBER(period_changes), NUMBER(drains),
    NUMBER(sample_cost), NUMBER(fault_cost), NUMBER(switch_cost), NUMBER(mark_cost),
    NUMBER(recorder_cost), NUMBER(spent), NUMBER(least_budget), NUMBER(task_cost), NUMBER(gaps),
    NUMBER(gap_cpu_ns)}};
#undef TYPE

static const struct entry_shape *const shapes[] = {
    [TARE_RECORD_SAMPLE] = &sample,   [TARE_RECORD_FAULT] = &sample,
    [TARE_RECORD_SWITCH_OUT] = &bare, [TARE_RECORD_SWITCH_IN] = &bare,
    [TARE_RECORD_BEGIN] = &mark,      [TARE_RECORD_END] = &mark,
    [TARE_RECORD_PAUSE] = &mark,      [TARE_RECORD_RESUME] = &mark,
    [TARE_RECORD_MAPPING] = &mapping, [TARE_RECORD_NAME] = &task,
    [TARE_RECORD_EXEC] = &task,       [TARE_RECORD_FORK] = &task,
    [TARE_RECORD_EXIT] = &task,       [TARE_RECORD_LOST] = &gap,
    [TARE_RECORD_DROPPED] = &gap,     [TARE_RECORD_THROTTLE] = &bare,
    [TARE_RECORD_PERIOD] = &periods,  [TARE_RECORD_NOTE] = &note,
    [TARE_RECORD_SPAN] = &span,       [TARE_RECORD_USAGE] = &usage,
    [TARE_RECORD_KIND] = &kind,       [TARE_RECORD_COUNTS] = &counts,
    [TARE_RECORD_WAIT] = &wait,       [TARE_RECORD_SYMBOL] = &symbol,
    [TARE_RECORD_USER_STATE] = &sample,
    [TARE_RECORD_WAIT_STACK] = &sample,
    [TARE_RECORD_WAKER_STACK] = &sample,
    [ENTRY_ORIGIN] = &origin,         [ENTRY_SAMPLING] = &sampling,
    [ENTRY_DRAINED] = &totals,        [ENTRY_FINISHED] = &totals,
    [ENTRY_STREAM] = &stream,         [ENTRY_CHUNK] = &chunk,
    [ENTRY_PART] = &part,             [ENTRY_BEFORE] = &totals};
/* clang-format on */

size_t format_struct_size(uint64_t type) {
  return type < sizeof shapes / sizeof(struct entry_shape *) && shapes[type] ? shapes[type]->size
                                                                             : 0;
}

static uint64_t unzigzag(uint64_t number) {
  return number >> 1 ^ (number & 1 ? UINT64_MAX : 0);
}

void format_take_common(struct cursor *in, struct tare_record *last) {
  last->flags = (uint32_t)take_number(in);
  last->cpu = (int32_t)(take_number(in) - 1);
  last->pid = (int32_t)((uint64_t)last->pid + unzigzag(take_number(in)));
  last->tid = (int32_t)((uint64_t)last->tid + unzigzag(take_number(in)));
  last->time += unzigzag(take_number(in));
}

static unsigned char *put_text(unsigned char *out, const char *text) {
  size_t length = text ? strnlen(text, MAX_TEXT_BYTES) : 0;
  if (length) memcpy(out, text, length);
  out[length] = '\0';
  return out + length + 1;
}

static unsigned char *put_list(unsigned char *out, const uint64_t *items, uint32_t count) {
  if (count > MAX_WORDS) count = MAX_WORDS;
  out = put_number(out, count);
  for (uint32_t i = 0; i < count; i++)
    out = put_number(out, zigzag((int64_t)(items[i] - (i ? items[i - 1] : 0))));
  return out;
}

static unsigned char *put_bytes(unsigned char *out, const void *bytes, uint32_t count) {
  out = put_number(out, count);
  if (count) memcpy(out, bytes, count);
  return out + count;
}

ALWAYS_INLINE unsigned char *put_field(unsigned char *out, const struct field *field,
                                       const void *object) {
  const void *value = (const char *)object + field->offset;
  if (field->kind == FIELD_64 || field->kind == FIELD_INDEX) {
    uint64_t number;
    memcpy(&number, value, sizeof number);
    out = put_number(out, number + (field->kind == FIELD_INDEX));
  } else if (field->kind == FIELD_32) {
    out = put_number(out, *(const uint32_t *)value);
  } else if (field->kind == FIELD_TEXT) {
    out = put_text(out, *(const char *const *)value);
  } else {
    const uint32_t *count = (const void *)((const char *)object + field->count_offset);
    out = field->kind == FIELD_LIST ? put_list(out, *(const uint64_t *const *)value, *count)
                                    : put_bytes(out, *(const void *const *)value, *count);
  }
  return out;
}

/* Samples are many, so the compiler is made to work through their shape. */
unsigned char *format_put_fields(unsigned char *out, uint64_t type, const void *object) {
  if (shapes[type] == &sample) {
#pragma GCC unroll 32
    for (size_t i = 0; i < MAX_FIELDS; i++)
      if (sample.fields[i].kind) out = put_field(out, &sample.fields[i], object);
    return out;
  }
  for (const struct field *field = shapes[type]->fields; field->kind; field++)
    out = put_field(out, field, object);
  return out;
}

/* Most bodies are short, so one byte was left for the length, and a longer body is moved. */
unsigned char *format_end_entry(unsigned char *start, unsigned char *end) {
  size_t length = (size_t)(end - start - 1), length_bytes = 1;
  for (size_t rest = length >> 7; rest; rest >>= 7) length_bytes++;
  if (length_bytes > 1) memmove(start + length_bytes, start + 1, length);
  return put_number(start, length) + length;
}

unsigned char *format_put_entry(unsigned char *out, uint64_t type, const void *object) {
  return format_end_entry(out, format_put_fields(put_number(out + 1, type), type, object));
}

unsigned char *format_put_record(unsigned char *out, const struct tare_record *record,
                                 struct tare_record *last) {
  out = format_put_common(out, record, last);
  return format_put_fields(out, record->type, record);
}

unsigned char *format_put_restated(unsigned char *out, uint32_t entry, uint32_t known_in,
                                   const struct tare_record *record) {
  unsigned char *end = put_number(put_number(out + 1, entry), known_in);
  return format_end_entry(out, format_put_record(end, record, &(struct tare_record){0}));
}

ALWAYS_INLINE uint64_t take_number_or_zero(struct cursor *in) {
  return in->at < in->end ? take_number(in) : 0;
}

ALWAYS_INLINE const char *take_text(struct cursor *in) {
  if (in->at == in->end) return "";
  const unsigned char *text = in->at, *nul = memchr(text, '\0', (size_t)(in->end - text));
  in->bad |= !nul;
  in->at = nul ? nul + 1 : in->end;
  return nul ? (const char *)text : "";
}

ALWAYS_INLINE uint32_t take_list(struct cursor *in, struct words *words) {
  uint64_t count = take_number_or_zero(in), item = 0;
  in->bad |= count > MAX_WORDS;
  if (in->bad) return 0;
  for (uint64_t i = 0; i < count; i++)
    words->items[words->used++] = item += unzigzag(take_number(in));
  return (uint32_t)count;
}

ALWAYS_INLINE uint32_t take_bytes(struct cursor *in, const void **bytes) {
  uint64_t count = take_number_or_zero(in);
  in->bad |= count > MAX_SAMPLE_BYTES || count > (size_t)(in->end - in->at);
  if (in->bad) count = 0;
  *bytes = count ? in->at : NULL;
  in->at += count;
  return (uint32_t)count;
}

ALWAYS_INLINE void take_field(struct cursor *in, const struct field *field, void *object,
                              struct words *words) {
  void *value = (char *)object + field->offset;
  if (field->kind == FIELD_64 || field->kind == FIELD_INDEX) {
    uint64_t number = take_number_or_zero(in) - (field->kind == FIELD_INDEX);
    memcpy(value, &number, sizeof number);
  } else if (field->kind == FIELD_32) {
    *(uint32_t *)value = (uint32_t)take_number_or_zero(in);
  } else if (field->kind == FIELD_TEXT) {
    *(const char **)value = take_text(in);
  } else if (field->kind == FIELD_BYTES) {
    void *count = (char *)object + field->count_offset;
    *(uint32_t *)count = take_bytes(in, (const void **)value);
  } else {
    void *count = (char *)object + field->count_offset;
    *(const uint64_t **)value = words->items + words->used;
    *(uint32_t *)count = take_list(in, words);
  }
}

void format_take_fields(struct cursor *cursor, uint64_t type, void *object, struct words *words) {
  struct cursor in = *cursor; /* so that no store of a field can seem to change it */
  words->used = 0;
  if (shapes[type] == &sample) {
#pragma GCC unroll 32
    for (size_t i = 0; i < MAX_FIELDS; i++)
      if (sample.fields[i].kind) take_field(&in, &sample.fields[i], object, words);
    struct tare_sample *taken = object;
    taken->user_registers = taken->stack = NULL, taken->stack_size = 0;
  } else {
    for (const struct field *field = shapes[type]->fields; field->kind; field++)
      take_field(&in, field, object, words);
  }
  *cursor = in;
}
