/* The calls that GCC makes of OpenMP's directives. */
#include <errno.h>
#include <stdlib.h>

#include "openmp/tasks.h"
#include "openmp/teams.h"

BARRIER(INTERFACE_GCC, GOMP_barrier, (void), ())
BARRIER(INTERFACE_GCC, GOMP_loop_end, (void), ())
BARRIER(INTERFACE_GCC, GOMP_sections_end, (void), ())
BARRIER(INTERFACE_GCC, GOMP_single_copy_end, (void *data), (data))
BARRIER_WITH_RESULT(INTERFACE_GCC, void *, GOMP_single_copy_start, (void), ())
BARRIER_WITH_RESULT(INTERFACE_GCC, bool, GOMP_barrier_cancel, (void), ())
BARRIER_WITH_RESULT(INTERFACE_GCC, bool, GOMP_loop_end_cancel, (void), ())
BARRIER_WITH_RESULT(INTERFACE_GCC, bool, GOMP_sections_end_cancel, (void), ())

/* What the runtime hands to each thread in place of the program's data. */
struct parallel {
  void *reductions; /* the runtime looks for them in the data's first word */
  gcc_body *body;
  void *data;
  struct team team;
  struct split_parallel *outer_split;
};

/* Before version 4.9, GCC made one call to start a region, ran the body, and made one to end it. */
struct split_parallel {
  struct parallel parallel;
  struct team_member before;
};

/* NULL inside a newer call, which may end its region by the old one. */
static _Thread_local struct split_parallel *open_split __attribute__((tls_model("initial-exec")));

static void wait_at_end(const struct team *team) {
  if (!team_may_wait_at_end(team) || !wait_begin(last_barrier)) return;
  REAL(team->object->runtime, GOMP_barrier)();
  wait_end();
}

static void run_body(void *context) {
  const struct parallel *parallel = context;
  struct team_member before = team_join(&parallel->team);
  parallel->body(parallel->data);
  wait_at_end(&parallel->team);
  team_leave(before);
}

static const struct runtime *start(struct parallel *parallel, gcc_body *body, void *data) {
  parallel->body = body;
  parallel->data = data;
  parallel->outer_split = open_split;
  open_split = NULL;
  team_start(&parallel->team, (const void *)body, INTERFACE_GCC, NULL);
  return &parallel->team.object->runtime;
}

static void end(const struct parallel *parallel) {
  open_split = parallel->outer_split;
}

#define SPREAD(...) __VA_ARGS__

#define PARALLEL(name, parameters, arguments)                                         \
  EXPORTED void name(gcc_body *body, void *data, SPREAD parameters) {                 \
    struct parallel parallel;                                                         \
    REAL(*start(&parallel, body, data), name)(run_body, &parallel, SPREAD arguments); \
    end(&parallel);                                                                   \
  }
#define PARALLEL_LOOP(name)                                                                     \
  PARALLEL(name, (unsigned threads, long from, long to, long step, long chunk, unsigned flags), \
           (threads, from, to, step, chunk, flags))
#define PARALLEL_RUNTIME_LOOP(name)                                                 \
  PARALLEL(name, (unsigned threads, long from, long to, long step, unsigned flags), \
           (threads, from, to, step, flags))

PARALLEL(GOMP_parallel, (unsigned threads, unsigned flags), (threads, flags))
PARALLEL(GOMP_parallel_sections, (unsigned threads, unsigned count, unsigned flags),
         (threads, count, flags))
PARALLEL_LOOP(GOMP_parallel_loop_static)
PARALLEL_LOOP(GOMP_parallel_loop_dynamic)
PARALLEL_LOOP(GOMP_parallel_loop_guided)
PARALLEL_LOOP(GOMP_parallel_loop_nonmonotonic_dynamic)
PARALLEL_LOOP(GOMP_parallel_loop_nonmonotonic_guided)
PARALLEL_RUNTIME_LOOP(GOMP_parallel_loop_runtime)
PARALLEL_RUNTIME_LOOP(GOMP_parallel_loop_nonmonotonic_runtime)
PARALLEL_RUNTIME_LOOP(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

EXPORTED unsigned GOMP_parallel_reductions(gcc_body *body, void *data, unsigned threads,
                                           unsigned flags) {
  struct parallel parallel = {.reductions = *(void **)data};
  const struct runtime *runtime = start(&parallel, body, data);
  unsigned size = REAL(*runtime, GOMP_parallel_reductions)(run_body, &parallel, threads, flags);
  end(&parallel);
  return size;
}

static struct split_parallel *new_split(void) {
  int saved_errno = errno;
  struct split_parallel *split = malloc(sizeof *split);
  if (!split) {
    tare_warn("there is no memory left to start a parallel region with.");
    abort(); /* as the runtime does */
  }
  errno = saved_errno;
  return split;
}

#define SPLIT_PARALLEL(name, parameters, arguments)                      \
  EXPORTED void name(gcc_body *body, void *data, SPREAD parameters) {    \
    struct split_parallel *split = new_split();                          \
    const struct runtime *runtime = start(&split->parallel, body, data); \
    REAL(*runtime, name)(run_body, &split->parallel, SPREAD arguments);  \
    split->before = team_join(&split->parallel.team);                    \
    open_split = split;                                                  \
  }
#define SPLIT_PARALLEL_LOOP(name)                                                     \
  SPLIT_PARALLEL(name, (unsigned threads, long from, long to, long step, long chunk), \
                 (threads, from, to, step, chunk))

SPLIT_PARALLEL(GOMP_parallel_start, (unsigned threads), (threads))
SPLIT_PARALLEL(GOMP_parallel_sections_start, (unsigned threads, unsigned count), (threads, count))
SPLIT_PARALLEL(GOMP_parallel_loop_runtime_start, (unsigned threads, long from, long to, long step),
               (threads, from, to, step))
SPLIT_PARALLEL_LOOP(GOMP_parallel_loop_static_start)
SPLIT_PARALLEL_LOOP(GOMP_parallel_loop_dynamic_start)
SPLIT_PARALLEL_LOOP(GOMP_parallel_loop_guided_start)

EXPORTED void GOMP_parallel_end(void) {
  struct split_parallel *split = open_split;
  if (!split) {
    REAL(*runtime_of_caller(__builtin_return_address(0), INTERFACE_GCC), GOMP_parallel_end)();
    return;
  }
  open_split = NULL;
  wait_at_end(&split->parallel.team);
  team_leave(split->before);
  REAL(split->parallel.team.object->runtime, GOMP_parallel_end)();
  end(&split->parallel);
  free(split);
}

#define TASK(name, parameters, arguments)                                                         \
  EXPORTED void name(gcc_body *body, void *data, void (*copy)(void *, void *), long size,         \
                     long alignment, SPREAD parameters) {                                         \
    const struct runtime *runtime = runtime_of_caller((const void *)body, INTERFACE_GCC);         \
    REAL(*runtime, name)(gcc_task_stand_in(body), data, copy, size, alignment, SPREAD arguments); \
  }
#define TASK_LOOP(name, type)                                                                    \
  TASK(name, (unsigned flags, unsigned long tasks, int priority, type from, type to, type step), \
       (flags, tasks, priority, from, to, step))

/* Older compilers pass fewer arguments, and the flags tell the runtime to ignore the rest. */
TASK(GOMP_task, (bool deferred, unsigned flags, void **depend, int priority, void *detach),
     (deferred, flags, depend, priority, detach))
TASK_LOOP(GOMP_taskloop, long)
TASK_LOOP(GOMP_taskloop_ull, unsigned long long)
