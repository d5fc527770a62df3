/* The bytes of a recording, as docs/formats.md describes them. */
#ifndef TARE_SAMPLING_FORMAT_H
#define TARE_SAMPLING_FORMAT_H

#include <stdbool.h>
#include <tare/recording.h>

enum {
  MAGIC_BYTES = 8,
  PREAMBLE_BYTES = 12, /* the magic and the version */
  MAX_NUMBER_BYTES = 10,
  MAX_TEXT_BYTES = 4096,
  MAX_WORDS = 2048, /* in a call chain */
  MAX_SAMPLE_BYTES = 65536,
  MAX_BODY_BYTES = 131072,
  MAX_FIELDS = 32
};

/* Entries that are about the recording. The others have an enum tare_record_type. */
enum {
  ENTRY_ORIGIN = 64,
  ENTRY_SAMPLING = 65,
  ENTRY_DRAINED = 66,
  ENTRY_FINISHED = 67,
  ENTRY_STREAM = 68
};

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
};

struct cursor {
  const unsigned char *at, *end;
  bool bad;
};

/* Where a decoded entry's lists go. Its strings point into the entry itself. */
struct words {
  uint64_t items[2 * MAX_WORDS];
  size_t used;
};

static inline unsigned char *put_number(unsigned char *out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) *out++ = (unsigned char)(number | 0x80);
  *out++ = (unsigned char)number;
  return out;
}

static inline uint64_t take_number(struct cursor *in) {
  uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
    unsigned char byte = *in->at++;
    number |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return number;
  }
  in->bad = true;
  return 0;
}

static inline bool is_sample_type(uint64_t type) {
  return type == TARE_RECORD_SAMPLE || type == TARE_RECORD_FAULT;
}

/* The size of the struct that an entry of this type holds, or 0 if the type is unknown. */
size_t format_struct_size(uint64_t type);

/* Small differences of either sign become small numbers. */
static inline uint64_t fold(int64_t difference) {
  return (uint64_t)difference << 1 ^ (difference < 0 ? UINT64_MAX : 0);
}

/* What all records have, after the type. `last` is the record before, and becomes this one. */
static inline unsigned char *format_put_common(unsigned char *out, const struct tare_record *record,
                                               struct tare_record *last) {
  out = put_number(out, record->flags);
  out = put_number(out, (uint32_t)record->cpu + 1);
  out = put_number(out, fold((int64_t)record->pid - last->pid));
  out = put_number(out, fold((int64_t)record->tid - last->tid));
  out = put_number(out, fold((int64_t)(record->time - last->time)));
  last->pid = record->pid, last->tid = record->tid, last->time = record->time;
  return out;
}

void format_take_common(struct cursor *in, struct tare_record *last);

/* The rest, for a known type. Fields that an entry lacks become 0 or "". */
unsigned char *format_put_fields(unsigned char *out, uint64_t type, const void *object);
void format_take_fields(struct cursor *in, uint64_t type, void *object, struct words *words);

#endif
