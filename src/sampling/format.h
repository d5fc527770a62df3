/* The bytes of a recording, as docs/formats.md describes them. */
#ifndef TARE_SAMPLING_FORMAT_H
#define TARE_SAMPLING_FORMAT_H

#include <endian.h>
#include <stdbool.h>
#include <string.h>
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
  ENTRY_STREAM = 68,
  ENTRY_CHUNK = 69,
  ENTRY_RESTATED = 70, /* what earlier chunks left in force */
  ENTRY_REPEATED = 71, /* a record of the chunk before, which this one's may precede */
  ENTRY_PART = 72,
  ENTRY_BEFORE = 73, /* the totals of what came before the part */
  ENTRY_SHORT = 96   /* plus the type of a switch or a mark */
};

/* The type, the thread's slot, the flags and the step in time. A mark's id follows. */
enum { SHORT_BODY_BYTES = 7 };

/* Times of the records before a chunk. */
struct chunk_start {
  uint64_t settled; /* the latest, leaving out the last drain; this chunk's are no earlier */
  uint64_t latest;
};

/* Where the part of a run that an excerpt holds begins, which is at the end of a span. */
struct part_start {
  uint64_t time, unix_ns;
  uint32_t lacks_records;     /* the first chunk begins later, in the middle of the next span */
  uint32_t is_always_counted; /* the event's counter has been open for the whole run */
};

struct recent_thread {
  int32_t pid, tid;
};

/* What a chunk's records count from. A thread's slot is the lowest byte of its id. */
struct recent {
  struct tare_record last;
  struct recent_thread threads[256];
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
  struct tare_kind_mark kind;
  struct tare_counts counts;
  struct tare_wait wait;
  struct tare_symbol symbol;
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
  if (in->at < in->end && *in->at < 0x80) return *in->at++;
  uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
    unsigned char byte = *in->at++;
    number |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return number;
  }
  in->bad = true;
  return 0;
}

static inline void put_32(unsigned char *out, uint32_t number) {
  number = htole32(number);
  memcpy(out, &number, sizeof number);
}

static inline void put_64(unsigned char *out, uint64_t number) {
  number = htole64(number);
  memcpy(out, &number, sizeof number);
}

static inline uint32_t take_32(const unsigned char *in) {
  uint32_t number;
  memcpy(&number, in, sizeof number);
  return le32toh(number);
}

static inline uint64_t take_64(const unsigned char *in) {
  uint64_t number;
  memcpy(&number, in, sizeof number);
  return le64toh(number);
}

static inline struct recent_thread recent_thread_of(const struct tare_record *record) {
  return (struct recent_thread){record->pid, record->tid};
}

static inline void recent_add_thread(struct recent *recent, const struct tare_record *record) {
  recent->threads[(uint8_t)record->tid] = recent_thread_of(record);
}

static inline bool recent_has_thread(const struct recent *recent,
                                     const struct tare_record *record) {
  struct recent_thread thread = recent_thread_of(record);
  return memcmp(&recent->threads[(uint8_t)record->tid], &thread, sizeof thread) == 0;
}

static inline bool is_switch_type(uint32_t type) {
  return type == TARE_RECORD_SWITCH_OUT || type == TARE_RECORD_SWITCH_IN;
}

static inline bool is_mark_type(uint32_t type) {
  return type >= TARE_RECORD_BEGIN && type <= TARE_RECORD_RESUME;
}

static inline bool is_sample_type(uint32_t type) {
  return type == TARE_RECORD_SAMPLE || type == TARE_RECORD_FAULT ||
         type == TARE_RECORD_USER_STATE || type == TARE_RECORD_WAIT_STACK ||
         type == TARE_RECORD_WAKER_STACK;
}

/* The size of the struct that an entry of this type holds, or 0 if the type is unknown. */
size_t format_struct_size(uint64_t type);

/* Gives the next entry's bytes after its length. If the entry is not whole, returns false, and `in`
 * must not be used again. */
static inline bool format_take_entry(struct cursor *in, struct cursor *body) {
  uint64_t length = take_number(in);
  if (length == 0 || length > MAX_BODY_BYTES || length > (size_t)(in->end - in->at)) return false;
  body->at = in->at, body->end = in->at += length, body->bad = false;
  return true;
}

/* Puts the length before a body that was written from start + 1 to `end`. Gives the new end. */
unsigned char *format_end_entry(unsigned char *start, unsigned char *end);

/* A whole entry that is no record. */
unsigned char *format_put_entry(unsigned char *out, uint64_t type, const void *object);

/* Small differences of either sign become small numbers. */
static inline uint64_t zigzag(int64_t difference) {
  return (uint64_t)difference << 1 ^ (difference < 0 ? UINT64_MAX : 0);
}

/* The type, and what all records have. */
static inline unsigned char *format_put_common(unsigned char *out, const struct tare_record *record,
                                               struct tare_record *last) {
  out = put_number(out, record->type);
  out = put_number(out, record->flags);
  out = put_number(out, (uint32_t)record->cpu + 1);
  out = put_number(out, zigzag((int64_t)record->pid - last->pid));
  out = put_number(out, zigzag((int64_t)record->tid - last->tid));
  out = put_number(out, zigzag((int64_t)(record->time - last->time)));
  *last = *record;
  return out;
}

/* A record's body. `last` is the record before, and becomes this one. */
unsigned char *format_put_record(unsigned char *out, const struct tare_record *record,
                                 struct tare_record *last);

/* A whole ENTRY_RESTATED or ENTRY_REPEATED. It counts from no record, so a reader can skip it. */
unsigned char *format_put_restated(unsigned char *out, uint32_t entry, uint32_t known_in,
                                   const struct tare_record *record);

/* What all records have, after the type. */
void format_take_common(struct cursor *in, struct tare_record *last);

/* The rest, for a known type. Fields that an entry lacks become 0 or "". */
unsigned char *format_put_fields(unsigned char *out, uint64_t type, const void *object);
void format_take_fields(struct cursor *cursor, uint64_t type, void *object, struct words *words);

/* Passes over entries up to the first of this type, and takes it. False if there is no sound one.
 */
static inline bool format_take_next(struct cursor *in, uint64_t type, void *object,
                                    struct words *words) {
  struct cursor body;
  do {
    if (!format_take_entry(in, &body)) return false;
  } while (take_number(&body) != type);
  format_take_fields(&body, type, object, words);
  return !body.bad;
}

#endif
