/* Reads the file that a process's regions are kept in, also while the process runs.
 *
 * The structs belong to the library, last until tare_region_file_close(), and may grow at the end.
 * No string is NULL. Names are the user's own bytes: make them safe before showing them. */
#ifndef TARE_REGION_FILE_H
#define TARE_REGION_FILE_H

#include "tare.h"

#define TARE_REGION_FILE_SUFFIX ".tare"

#ifdef __cplusplus
extern "C" {
#endif

struct tare_region_file;

struct tare_region_process {
  const char *host;
  const char *command; /* its words joined by spaces, and cut short if long */
  const char *run;     /* from TARE_RUN or the launcher; "" if there was none */
  uint64_t family;     /* the same for a process and its descendants */
  int64_t started_ns;  /* of the first mark, since 1970 */
  int64_t ended_ns;    /* 0 if it still runs, was killed, or called exec or _exit */
  int32_t pid;
  int32_t rank;     /* -1 without one */
  uint64_t unsaved; /* threads, call paths and mistakes for which the file could not grow */
  size_t thread_count, path_count, mistake_count;
  const char *boot;       /* the kernel's boot id, or "" */
  int64_t since_boot_ns;  /* `started_ns` by a clock that is never set */
  uint64_t launch;        /* the same for the ranks that one launcher started; 0 if unknown */
  int32_t job_size;       /* how many ranks it started; 0 if unknown */
  int32_t run_may_repeat; /* whether a rank's next family under this `run` is another run */
  const char *cpu;        /* its model, as tare_query.cpu takes it; "" if unknown */
};

enum tare_region_column_flag {
  TARE_COLUMN_MACHINE_WIDE = 1, /* every thread on the machine sees the same counter */
  TARE_COLUMN_METRIC = 2 /* a ratio or a rate. It has no values, and its `cause` is its formula */
};

/* One thing that a thread measured. The first is always "elapsed", in wall-clock nanoseconds. */
struct tare_region_column {
  const char *name;
  const char *unit;
  const char *cause; /* why it could not be counted, or "" */
  double scale;      /* a count times this is in `unit` */
  double own_cost;   /* what a begin and an end add to their own region; NaN if not measured */
  double pair_cost;  /* what they add to the regions around it */
  int32_t path;      /* enum tare_path */
  uint64_t flags;    /* enum tare_region_column_flag */
};

/* One thread, or several that lived one after another. Those are added together once many threads
 * of the process have ended. */
struct tare_region_thread {
  int32_t id;        /* the kernel's; 0 for several */
  int32_t ended;     /* whether it ended before its process did */
  uint64_t too_deep; /* calls dropped for TARE_MAX_REGION_DEPTH, with those inside them */
  uint64_t too_long; /* for TARE_MAX_REGION_NAME, or a null name */
  uint64_t too_many; /* for TARE_MAX_REGION_PATHS, or a lack of memory */
  size_t column_count;
  uint64_t other_threads; /* how many threads this stands for, less one */
};

/* One call path of one thread. A parent comes before its children. */
struct tare_region_path {
  const char *name;
  size_t thread;
  int64_t parent;     /* another path's index, or -1 */
  uint64_t calls;     /* that ended; all values are of these alone */
  uint64_t abandoned; /* calls cut off by an outer end, or by the end of one of several threads */
  int32_t open;       /* whether a call is open now, or was when its thread ended */
  uint64_t id;        /* tells it from the file's other paths, and never changes */
  int32_t inherited;  /* whether a call began before this process was forked, and so is left out */
  uint64_t other_threads; /* how many threads began it, less one */
  uint64_t bytes;         /* from tare_region_add_bytes(), without the regions inside */
  int32_t
      borrowed; /* whether the thread stood under it by tare_region_borrow(), which adds no call */
  /* About when its first call began and its last one ended, by a clock that the process's threads
   * share. The end is INT64_MAX if calls may have gone on. Both are 0 in a file that does not say.
   */
  int64_t first_ns, last_ns;
};

/* The counts are TARE_MISSING where `status` is TARE_NOT_COUNTED, and never negative otherwise.
 * An exclusive count is also missing if a child's count is. */
struct tare_region_value {
  int64_t raw, raw_exclusive; /* with and without the regions inside */
  int64_t net, net_exclusive; /* the same, less the cost of the marks */
  int64_t minimum, maximum;   /* of one call, raw */
  double noise;               /* how far `net` may be off, as the cost of the marks varies */
  double coverage;            /* 0 to 1 */
  int32_t status;             /* enum tare_status */
  int32_t exclusive_status;
};

/* Ends that matched no open region. */
struct tare_region_mistake {
  const char *name;
  size_t thread;
  int64_t inside; /* the path that was open, or -1 */
  uint64_t count;
};

/* Copies the totals as they are now. Fails with -EILSEQ if the file is no region file, -EBADMSG if
 * it is damaged, and -ENOTSUP if it is of a later version. */
TARE_API int tare_region_file_open(struct tare_region_file **file, const char *path);
TARE_API void tare_region_file_close(struct tare_region_file *file);

/* These return NULL for an index that is out of range. */
TARE_API const struct tare_region_process *tare_region_file_process(
    const struct tare_region_file *file);
TARE_API const struct tare_region_thread *tare_region_file_thread(
    const struct tare_region_file *file, size_t thread);
TARE_API const struct tare_region_column *tare_region_file_column(
    const struct tare_region_file *file, size_t thread, size_t column);
TARE_API const struct tare_region_path *tare_region_file_path(const struct tare_region_file *file,
                                                              size_t path);
TARE_API const struct tare_region_value *tare_region_file_value(const struct tare_region_file *file,
                                                                size_t path, size_t column);
TARE_API const struct tare_region_mistake *tare_region_file_mistake(
    const struct tare_region_file *file, size_t mistake);

#ifdef __cplusplus
}
#endif

#endif
