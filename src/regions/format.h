/* The region file, version 2. docs/formats.md describes it for other readers.
 *
 * A header, then records, each a multiple of 64 bytes, so that no two threads share a cache line.
 * Records are only appended, and name each other by their offset in the file.
 *
 * A new field goes at the end of the header, or of a record's fixed part, and needs no new version.
 * The reader gives it as zero for a file that lacks it. New chores and record types go last too. */
#ifndef TARE_REGIONS_FORMAT_H
#define TARE_REGIONS_FORMAT_H

#include <stddef.h>
#include <stdint.h>

#define FILE_MAGIC "TAREREG\n"
enum { FILE_VERSION = 2, RECORD_ALIGNMENT = 64 };

/* What a reader needs to find its way in records that have grown. */
struct file_layout {
  uint32_t chores;
  uint32_t thread, column, path, mistake; /* bytes in the fixed part of each, a multiple of 8 */
  uint32_t unused;
};

struct file_header {
  char magic[8];
  uint32_t version;
  uint32_t size;      /* where the first record starts */
  uint64_t used;      /* where the last whole record ends */
  uint64_t scaled_ns; /* nanoseconds a tick, times 2^24 */
  uint64_t family;
  int64_t started_ns, ended_ns;
  uint64_t unsaved;
  int32_t pid, rank;
  char host[72], run[112], command[512];
  /* Version 1 ends here. */
  uint64_t seal; /* 0 until the file is finished; see seal.h */
  struct file_layout layout;
  uint64_t launch;
  int64_t since_boot_ns;
  int32_t job_size, run_may_repeat;
  char boot[40];
  char cpu[64];
};

enum record_type { RECORD_PADDING = 1, RECORD_THREAD, RECORD_PATH, RECORD_MISTAKE };

struct record {
  uint32_t type, size;
};

/* A chore is work that a mark does beyond that of a plain begin and end. The file has each chore's
 * count and its cost, and the reader subtracts their product. */
enum chore {
  CHORE_HASHED_BEGIN, /* found its path by the name's content */
  CHORE_HASHED_END,
  CHORE_HASHED_BYTE,
  CHORE_PASSING_END,      /* passed chores on to its parent */
  CHORE_FIRST_CALL,       /* the part of adding a path that a pause cannot leave out */
  CHORE_SLOWED_END,       /* of a call that began fast and was made slow */
  CHORE_REFRESH_AT_BEGIN, /* after a context switch, say */
  CHORE_REFRESH_AT_END,   /* up to the read, so inside the call itself */
  CHORE_REFRESH_AFTER_END,
  CHORES
};

/* In the unit of one column. */
struct costs {
  double own, own_noise;   /* what a pair adds to its own region */
  double pair, pair_noise; /* and to those around it */
  double chores[CHORES];
};

enum { NO_SERIES = -1 };

struct column_record {
  uint32_t name, unit, cause; /* offsets of strings within the thread's record */
  int16_t series;             /* which of a path's series holds it */
  int16_t path;
  double scale;
  uint64_t flags;
  struct costs costs; /* follows the fixed part */
};

enum drop { DROP_TOO_DEEP, DROP_TOO_LONG, DROP_TOO_MANY, DROPS };

struct thread_record {
  struct record record;
  uint64_t current; /* the innermost open path, or 0 */
  uint64_t dropped[DROPS];
  int32_t id;
  uint16_t ended;
  uint16_t inherited; /* this many of its first paths were open at the fork that made it */
  uint32_t column_count, series_count;
  uint64_t other_threads; /* that have used this record after the first; see reused_records.h */
  uint64_t base; /* the path that it has borrowed, or 0; that and its parents are not open */
  struct column_record columns[]; /* then their strings */
};

/* Series 0 is elapsed ticks; the others are the counted events. */
struct series {
  int64_t total, minimum, maximum;
};

/* A path's totals are a `struct sums`, then a `struct rare_sums`. Every call changes the first. */
struct sums {
  uint64_t nested_pairs;
  struct series series[];
};

/* Of the calls that were slow, or in which some event waited. Others were on the PMU throughout. */
struct series_times {
  uint64_t enabled_ns, running_ns; /* of the calls that gave a value */
  uint64_t uncounted_ns, uncounted_calls;
};

struct rare_sums {
  uint64_t chores[CHORES];
  uint64_t snapshot_ticks;
  struct series_times times[];
};

enum path_flag {
  PATH_NEVER_BEGUN = 1,
  PATH_BORROWED = 2,        /* it, or a path inside it */
  PATH_WAS_BASE = 4,        /* it was itself, so its children have calls outside its own */
  PATH_BORROWED_AT_FORK = 8 /* and so is not among the thread's `inherited` */
};

/* Kept so that an end has nothing to do for them. If `call` equals the path's `calls`, then `total`
 * includes a call that has not ended, and `before` is the total without it. */
struct path_bytes {
  uint64_t total, call, before;
};

/* The totals are kept twice, and copy `calls % 2` is whole. A call writes the other copy and then
 * raises `calls`, so not even SIGKILL leaves half an update. */
struct path_record {
  struct record record;
  uint64_t thread, parent; /* parent 0 is the top */
  uint64_t abandoned;
  uint64_t calls;
  uint64_t other_threads;
  uint64_t flags; /* enum path_flag */
  struct path_bytes bytes;
  /* When calls began. The latest is 0 until the thread ends, or makes the process exit. */
  uint64_t first_tick, latest_tick;
  uint64_t copies[]; /* then the name */
};

struct mistake_record {
  struct record record;
  uint64_t thread, inside;
  uint64_t count;
  char name[];
};

static inline struct file_layout our_layout(void) {
  return (struct file_layout){.chores = CHORES,
                              .thread = offsetof(struct thread_record, columns),
                              .column = offsetof(struct column_record, costs),
                              .path = offsetof(struct path_record, copies),
                              .mistake = offsetof(struct mistake_record, name)};
}
_Static_assert(offsetof(struct mistake_record, name) % 8 == 0, "see struct file_layout");

static inline size_t sums_size(size_t series_count) {
  return sizeof(struct sums) + series_count * sizeof(struct series);
}

static inline size_t rare_sums_size(size_t series_count) {
  return sizeof(struct rare_sums) + series_count * sizeof(struct series_times);
}

static inline size_t copy_size(size_t series_count) {
  return sums_size(series_count) + rare_sums_size(series_count);
}

static inline struct sums *path_sums(const struct path_record *path, size_t series_count,
                                     uint64_t calls) {
  return (struct sums *)(path->copies + calls % 2 * copy_size(series_count) / sizeof(uint64_t));
}

static inline struct rare_sums *rare_sums_of(const struct sums *sums, size_t series_count) {
  return (struct rare_sums *)(sums->series + series_count);
}

static inline size_t path_name_offset(size_t series_count) {
  return sizeof(struct path_record) + 2 * copy_size(series_count);
}

#endif
