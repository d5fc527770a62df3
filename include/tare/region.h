/* Named regions: mark parts of a program, run it, and read the table with `tare report`.
 *
 *   tare_region_begin("solve");
 *   solve();
 *   tare_region_end("solve");
 *
 * TARE_EVENTS chooses the events and TARE_OUTPUT the folder. Regions nest and recurse, and each
 * thread has its own. A mark returns 0, or a negative errno for a mistake that the report names
 * too. Marks are not for signal handlers. Define TARE_NO_REGIONS to compile them to nothing. */
#ifndef TARE_REGION_H
#define TARE_REGION_H

#include "tare.h"

/* Past these, regions are dropped and counted. */
#define TARE_MAX_REGION_NAME 4096     /* bytes */
#define TARE_MAX_REGION_DEPTH 4096    /* open at once in one thread */
#define TARE_MAX_REGION_PATHS 1000000 /* call paths, over a process's threads */

#ifdef __cplusplus
extern "C" {
#endif

/* A name that was looked up once. Any thread may use it, for as long as the process lives. */
struct tare_region;

/* A call path, under which other threads can put their regions. It lasts as long as the process,
 * forks included. */
struct tare_region_place;

/* For tools built on regions. Zero it and set `size`; a NULL field leaves the usual choice. */
struct tare_region_options {
  size_t size;        /* sizeof(struct tare_region_options) */
  const char *events; /* in place of TARE_EVENTS */
  const char *output; /* in place of TARE_OUTPUT */
  uint64_t flags;     /* TARE_FENCED, TARE_SYSCALL_READS, TARE_PINNED and TARE_IGNORE_ERRATA */
};

/* Which call tare_region_peek() looked at. The caller sets `size`. */
struct tare_region_call {
  size_t size;    /* sizeof(struct tare_region_call) */
  uint64_t path;  /* tare_region_path.id in this process's file, or 0 if it is not there */
  uint64_t index; /* how many calls of that path ended before it */
};

/* For tools built on regions: prints "tare: MESSAGE" on a line, as regions print their warnings. It
 * does so only while standard error is the file that it was when the library was loaded, raises no
 * SIGPIPE, and gives up on a full pipe after a second. */
TARE_API void tare_warn(const char *message);

#ifndef TARE_NO_REGIONS

/* The name is copied, so its buffer may be used again. */
TARE_API int tare_region_begin(const char *name);
TARE_API int tare_region_end(const char *name);

/* A mark by handle never reads the name. Returns NULL for a null name, or if memory ran out. */
TARE_API const struct tare_region *tare_region_handle(const char *name);
TARE_API int tare_region_enter(const struct tare_region *region);
TARE_API int tare_region_leave(const struct tare_region *region);

/* Adds to the bytes of the thread's innermost open region, which count once that call ends. Fails
 * with -EINVAL if none is open. Its few instructions stay in the open regions. */
TARE_API int tare_region_add_bytes(uint64_t bytes);

/* Gives the thread's open call path, or else the one that it borrowed. NULL means the top level. It
 * is also the result if memory ran out. */
TARE_API const struct tare_region_place *tare_region_here(void);

/* Puts the thread's next regions under `place`, which another thread may have got. NULL puts them
 * at the top level again. This thread adds no calls and no counts to the borrowed path itself.
 * Inside one of the thread's own regions the call changes nothing. It then fails with -EBUSY,
 * unless that region is `place`. */
TARE_API int tare_region_borrow(const struct tare_region_place *place);

/* Gives the raw counts so far of the thread's innermost open call of `name`. For NULL, it gives the
 * thread's counts since its first mark. The values are elapsed nanoseconds, and then a count or
 * TARE_MISSING for each event. Returns their number, and fills at most `capacity`. `call` may be
 * NULL. This costs more than a mark, and the cost is not taken out of the open regions. */
TARE_API int tare_region_peek(const char *name, int64_t *values, size_t capacity,
                              struct tare_region_call *call);

/* Lets the thread's other sets have the regions' counters, until its next mark. Fails with -EBUSY
 * inside a region. */
TARE_API int tare_region_release(void);

/* Optional. Fails with -EALREADY after the process's first mark. */
TARE_API int tare_region_configure(const struct tare_region_options *options);

/* Finishes this process's file, and configures regions anew. The next mark begins another file.
 * That belongs to a new run, unless TARE_RUN or a launcher names the run. Fails with -EBUSY inside
 * a region. Calls that other threads have open count in neither file. */
TARE_API int tare_region_restart(const struct tare_region_options *options);

/* The file that holds this process's totals, or NULL while there is none. It is NULL too once
 * the file has been truncated. */
TARE_API const char *tare_region_output_file(void);

#ifdef TARE_HAS_INLINE
TARE_BIND_EARLY(tare_region_begin, (const char *name), (name))
TARE_BIND_EARLY(tare_region_end, (const char *name), (name))
TARE_BIND_EARLY(tare_region_enter, (const struct tare_region *region), (region))
TARE_BIND_EARLY(tare_region_leave, (const struct tare_region *region), (region))
#define tare_region_begin(...) tare_region_begin_bound(__VA_ARGS__)
#define tare_region_end(...) tare_region_end_bound(__VA_ARGS__)
#define tare_region_enter(...) tare_region_enter_bound(__VA_ARGS__)
#define tare_region_leave(...) tare_region_leave_bound(__VA_ARGS__)
#endif

#else

TARE_INLINE int tare_region_nothing(size_t unused) {
  (void)unused;
  return 0;
}
#define tare_region_begin(name) tare_region_nothing(sizeof(*(name)))
#define tare_region_end(name) tare_region_nothing(sizeof(*(name)))
#define tare_region_handle(name) ((void)sizeof(*(name)), (const struct tare_region *)0)
#define tare_region_enter(region) tare_region_nothing(sizeof(!(region)))
#define tare_region_leave(region) tare_region_nothing(sizeof(!(region)))
#define tare_region_add_bytes(bytes) tare_region_nothing(sizeof(bytes))
#define tare_region_here() ((const struct tare_region_place *)0)
#define tare_region_borrow(place) tare_region_nothing(sizeof(!(place)))
#define tare_region_peek(name, values, capacity, call) \
  tare_region_nothing(sizeof(!(name)) + sizeof(!(values)) + sizeof(capacity) + sizeof(!(call)))
#define tare_region_release() tare_region_nothing(0)
#define tare_region_configure(options) tare_region_nothing(sizeof(*(options)))
#define tare_region_restart(options) tare_region_nothing(sizeof(*(options)))
#define tare_region_output_file() ((const char *)0)

#endif

#ifdef __cplusplus
}
#endif

#endif
