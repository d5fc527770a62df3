/* The files that `tare record` writes. Both directions stream, in bounded memory.
 *
 *   struct tare_recording *recording;
 *   const struct tare_record *record;
 *   if (tare_recording_open(&recording, "tare.rec") < 0) puts(tare_last_error());
 *   while (tare_recording_next(recording, &record) > 0)
 *     if (record->type == TARE_RECORD_SAMPLE) use((const struct tare_sample *)record);
 *   tare_recording_close(recording);
 */
#ifndef TARE_RECORDING_H
#define TARE_RECORDING_H

#include "sample.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A recording's first eight bytes. */
#define TARE_RECORDING_MAGIC "\x89TAREC\r\n"
#define TARE_RECORDING_VERSION 2

/* Where and when a recording was made. The reader's strings are never NULL. */
struct tare_origin {
  size_t size;         /* sizeof(struct tare_origin) */
  const char *command; /* as one line */
  const char *host;
  const char *kernel;       /* its release */
  const char *architecture; /* "x86_64", "aarch64" */
  const char *cpu_name;
  const char *boot_id; /* the kernel's addresses hold only while its random/boot_id is this */
  const char *tare_version;
  uint64_t start_time;    /* on the records' clock */
  uint64_t start_unix_ns; /* the same instant */
  uint64_t cpus;          /* online */
  /* In a parallel job, or -1. A writer takes 0 as not given, and asks tare_launcher_rank(). */
  int64_t rank;
};

/* This process's rank by the variables of mpirun, srun and the like, or -1. `ranks`, unless NULL,
 * gets their number, or 0 if that is unknown. */
TARE_API int tare_launcher_rank(int *ranks);

/* ---- Reading ---- */

struct tare_recording;

enum tare_ending {
  TARE_ENDING_NOT_REACHED = 0,
  TARE_ENDING_COMPLETE = 1,
  TARE_ENDING_CUT_SHORT = 2, /* the recorder was killed, is still running, or filled the disk */
  TARE_ENDING_DAMAGED = 3    /* a part could not be read */
};

/* Fails with -EILSEQ if the file is no recording, and -ENOTSUP if it is of a later version. */
TARE_API int tare_recording_open(struct tare_recording **recording, const char *path);

/* Returns 1 and a record that lasts until the next call, or 0 after the last one.
 *
 * Records come in order of time, except for the few that reached the recorder more than a drain
 * late: a mark in which its thread was preempted, or batched samples. One thread's marks are always
 * in order. The notes say what this recording could not see; most come first.
 *
 * A damaged chunk is skipped. In its place come a note that names it, and a TARE_RECORD_LOST of
 * every CPU over its time. Each thread's next mark then follows a TARE_RECORD_DROPPED. The `count`
 * of both is 0, as it is not known. A file that lacks its first chunks has such a note and loss
 * too.
 *
 * In either case, a process's mappings and its threads' names come with TARE_PREEXISTING, ahead of
 * the records that need them. An exec with that flag only says that the mappings given before no
 * longer hold. */
TARE_API int tare_recording_next(struct tare_recording *recording,
                                 const struct tare_record **record);

/* Leaves out the records of a type, which saves decoding and sorting them. Call it before the first
 * record is read, or after a rewind. */
TARE_API int tare_recording_skip(struct tare_recording *recording, int type);

/* Goes back to the first record. */
TARE_API int tare_recording_rewind(struct tare_recording *recording);

/* These last until the close. */
TARE_API const struct tare_origin *tare_recording_origin(const struct tare_recording *recording);
TARE_API const struct tare_sampling *tare_recording_sampling(
    const struct tare_recording *recording);

/* Final once tare_recording_next() has returned 0. A recording that was cut short has those of its
 * last whole drain; before the first, `events` is TARE_MISSING and `spent` NaN. */
TARE_API const struct tare_sample_totals *tare_recording_totals(
    const struct tare_recording *recording);

/* An enum tare_ending. */
TARE_API int tare_recording_ending(const struct tare_recording *recording);

/* NULL is allowed. */
TARE_API void tare_recording_close(struct tare_recording *recording);

/* ---- Writing ---- */

struct tare_writer;

/* Starts a recording on a descriptor, which stays the caller's. What `origin` leaves NULL or 0 is
 * filled in from this machine. */
TARE_API int tare_writer_open(struct tare_writer **writer, int fd, const struct tare_origin *origin,
                              const struct tare_sampling *sampling);

/* A tare_record_visitor, whose context is the writer. After a failed write, every call fails. A
 * sample can have 65,536 `bytes`. If the sampling had no streams, those that its flags imply are
 * described, and a sample's `stream` is ignored. */
TARE_API int tare_writer_add(const struct tare_record *record, void *writer);

/* Ends a drain, and writes out all that was added. The reader sorts across two drains. A chunk
 * ends only here. */
TARE_API int tare_writer_flush(struct tare_writer *writer, const struct tare_sample_totals *totals);

/* Marks the recording as complete, unless `totals` is NULL, and frees the writer either way. */
TARE_API int tare_writer_close(struct tare_writer *writer, const struct tare_sample_totals *totals);

/* ---- Keeping only the latest part ---- */

struct tare_excerpt;

/* What an excerpt holds. A reader of its file gets the same, as the origin, the sampling's period
 * and the totals. */
struct tare_part {
  size_t size;
  uint64_t start_time, start_unix_ns;
  uint64_t first_period;
  const struct tare_sample_totals *totals;
};

/* Starts a recording in memory, of which each flush keeps at most `bytes`, or else one chunk.
 * Unless `ns` is 0, it also forgets what is not needed to reach that far back. Spans give it its
 * times. */
TARE_API int tare_writer_open_window(struct tare_writer **writer, uint64_t ns, uint64_t bytes,
                                     const struct tare_origin *origin,
                                     const struct tare_sampling *sampling);

/* Takes what a window holds, and copies only its last chunk. Call it after a flush. The totals
 * agree with the records if that drain had a span. The excerpt no longer depends on the writer, so
 * another thread may use it. */
TARE_API int tare_excerpt_open(struct tare_excerpt **excerpt, struct tare_writer *writer);

/* A tare_record_visitor, whose context is the excerpt: adds a note or a symbol to it alone. */
TARE_API int tare_excerpt_add(const struct tare_record *record, void *excerpt);

/* It lasts until the close. */
TARE_API const struct tare_part *tare_excerpt_part(const struct tare_excerpt *excerpt);

/* Writes a complete recording. The ends of requests that began before it are not read from that. */
TARE_API int tare_excerpt_write(struct tare_excerpt *excerpt, int fd);

/* NULL is allowed. */
TARE_API void tare_excerpt_close(struct tare_excerpt *excerpt);

#ifdef __cplusplus
}
#endif

#endif
