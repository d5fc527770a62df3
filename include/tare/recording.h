/* Reads and writes the files of `tare record`, one record at a time and in bounded memory.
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

/* Returns this process's rank, from the environment variables of mpirun, srun and the like; or -1.
 * Unless `ranks` is NULL, it gets the number of ranks, or 0 if that is unknown. */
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

/* Returns 1 and a record, which is valid until the next call. Returns 0 after the last record.
 *
 * Records come in order of time. The exceptions reached the recorder more than one drain late:
 * batched samples, or a mark during which its thread was preempted. One thread's marks are always
 * in order. Notes say what this recording could not see, and most of them come first.
 *
 * A damaged chunk is skipped. In its place you get a note that names it, and a TARE_RECORD_LOST
 * that covers its time on every CPU. Each thread's next mark is then preceded by a
 * TARE_RECORD_DROPPED. The `count` of both is 0, as it is not known. A file that lacks its first
 * chunks gives such a note and loss too.
 *
 * After missing chunks, a process's mappings and its threads' names are given again before the
 * records that need them. They have the flag TARE_PREEXISTING. An exec with that flag only means
 * that the mappings given earlier no longer hold. */
TARE_API int tare_recording_next(struct tare_recording *recording,
                                 const struct tare_record **record);

/* Leaves out the records of a type, which saves decoding and sorting them. Call it before the first
 * record is read, or after a rewind. */
TARE_API int tare_recording_skip(struct tare_recording *recording, int type);

/* Goes back to the first record. */
TARE_API int tare_recording_rewind(struct tare_recording *recording);

/* The results of these two are valid until the close. */
TARE_API const struct tare_origin *tare_recording_origin(const struct tare_recording *recording);
TARE_API const struct tare_sampling *tare_recording_sampling(
    const struct tare_recording *recording);

/* The totals are final once tare_recording_next() has returned 0. If the recording was cut short,
 * they are those of its last whole drain. If it has no whole drain, `events` is TARE_MISSING and
 * `spent` is NaN. */
TARE_API const struct tare_sample_totals *tare_recording_totals(
    const struct tare_recording *recording);

/* Returns how the recording ended, as an enum tare_ending. */
TARE_API int tare_recording_ending(const struct tare_recording *recording);

/* NULL is allowed. */
TARE_API void tare_recording_close(struct tare_recording *recording);

/* ---- Writing ---- */

struct tare_writer;

/* Starts a recording on a descriptor, which the caller must still close. Fields of `origin` that
 * are NULL or 0 are filled in from this machine. */
TARE_API int tare_writer_open(struct tare_writer **writer, int fd, const struct tare_origin *origin,
                              const struct tare_sampling *sampling);

/* Adds a record. It is a tare_record_visitor whose context is the writer, so it can be passed to
 * tare_sampler_drain(). After a failed write, every call fails. A sample can have up to 65,536
 * `bytes`. If the sampling listed no streams, the writer describes those that its flags imply, and
 * ignores each sample's `stream`. */
TARE_API int tare_writer_add(const struct tare_record *record, void *writer);

/* Ends a drain, and writes out all that was added. A reader sorts the records of two drains
 * together, so a record may be one drain late. A chunk can end only here. */
TARE_API int tare_writer_flush(struct tare_writer *writer, const struct tare_sample_totals *totals);

/* Marks the recording as complete, unless `totals` is NULL, and frees the writer either way. */
TARE_API int tare_writer_close(struct tare_writer *writer, const struct tare_sample_totals *totals);

/* ---- Keeping only the latest part ---- */

struct tare_excerpt;

/* Describes the part of the run that an excerpt holds. A reader of the excerpt's file gets the same
 * values from the origin, the sampling's period and the totals. */
struct tare_part {
  size_t size;
  uint64_t start_time, start_unix_ns;
  uint64_t first_period;
  const struct tare_sample_totals *totals;
};

/* Starts a recording in memory, called a window. Each flush drops the oldest chunks until at most
 * `bytes` are left, but always keeps one chunk. Unless `ns` is 0, it also drops those that are not
 * needed to cover the last `ns` nanoseconds. Time is taken from the span records. */
TARE_API int tare_writer_open_window(struct tare_writer **writer, uint64_t ns, uint64_t bytes,
                                     const struct tare_origin *origin,
                                     const struct tare_sampling *sampling);

/* Takes a snapshot of a window. Only the last chunk is copied, and the others are shared. Call it
 * after a flush. The totals agree with the records if that drain had a span record. The excerpt
 * does not depend on the writer, so another thread may use it. */
TARE_API int tare_excerpt_open(struct tare_excerpt **excerpt, struct tare_writer *writer);

/* Adds a note or a symbol to this excerpt alone. It is a tare_record_visitor whose context is the
 * excerpt. */
TARE_API int tare_excerpt_add(const struct tare_record *record, void *excerpt);

/* Describes the excerpt. The result is valid until the close. */
TARE_API const struct tare_part *tare_excerpt_part(const struct tare_excerpt *excerpt);

/* Writes the excerpt as a complete recording. A reader of it does not get the ends of requests that
 * began earlier. */
TARE_API int tare_excerpt_write(struct tare_excerpt *excerpt, int fd);

/* NULL is allowed. */
TARE_API void tare_excerpt_close(struct tare_excerpt *excerpt);

#ifdef __cplusplus
}
#endif

#endif
