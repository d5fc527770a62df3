/* The calls that Clang makes of OpenMP's directives.
 *
 * The tools interface, OMPT, would not do. It ends a worker's last barrier only when the next
 * region starts, and knows a region by a return address, which a tail call makes another's. */
#include <alloca.h>
#include <stdarg.h>
#include <stddef.h>

#include "openmp/tasks.h"
#include "openmp/teams.h"

struct location {
  int32_t unused[4];
  const char *source;
};

typedef void llvm_body(int32_t *thread, int32_t *thread_in_team, ...);
typedef void combiner(void *into, void *from);

BARRIER(INTERFACE_LLVM, __kmpc_barrier, (struct location * at, int32_t thread), (at, thread))
BARRIER_WITH_RESULT(INTERFACE_LLVM, int32_t, __kmpc_cancel_barrier,
                    (struct location * at, int32_t thread), (at, thread))
BARRIER(INTERFACE_LLVM, __kmpc_copyprivate,
        (struct location * at, int32_t thread, size_t size, void *data, combiner *copy,
         int32_t ran),
        (at, thread, size, data, copy, ran))

/* A large team reduces in a barrier, even with `nowait`. */
#define REDUCTION(name)                                                                  \
  BARRIER_WITH_RESULT(INTERFACE_LLVM, int32_t, name,                                     \
                      (struct location * at, int32_t thread, int32_t count, size_t size, \
                       void *data, combiner *combine, void *lock),                       \
                      (at, thread, count, size, data, combine, lock))
REDUCTION(__kmpc_reduce)
REDUCTION(__kmpc_reduce_nowait)
BARRIER(INTERFACE_LLVM, __kmpc_end_reduce, (struct location * at, int32_t thread, void *lock),
        (at, thread, lock))

/* A body takes a word for each variable that it shares. It ignores any more that it is given. */
enum { USUAL_WORDS = 12 };

struct parallel {
  struct team team;
  struct location *at;
  llvm_body *body;
  int32_t word_count;
  void **words; /* at least USUAL_WORDS */
};

int __kmp_invoke_microtask(llvm_body *body, int thread, int thread_in_team, int word_count,
                           void **words, void **frame);

static void run_body(int32_t *thread, int32_t *thread_in_team, const struct parallel *parallel) {
  const struct runtime *runtime = &parallel->team.object->runtime;
  struct team_member before = team_join(&parallel->team);
  void **w = parallel->words, *frame;
  if (parallel->word_count <= USUAL_WORDS)
    parallel->body(thread, thread_in_team, w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8],
                   w[9], w[10], w[11]);
  else
    REAL(*runtime, __kmp_invoke_microtask)
  (parallel->body, *thread, *thread_in_team, parallel->word_count, w, &frame);
  if (team_may_wait_at_end(&parallel->team) && wait_begin(last_barrier)) {
    REAL(*runtime, __kmpc_barrier)(parallel->at, *thread);
    wait_end();
  }
  team_leave(before);
}

EXPORTED void __kmpc_fork_call(struct location *at, int32_t word_count, llvm_body *body, ...) {
  if (!at && word_count == 0) { /* the runtime starts its own helper threads so */
    REAL(*runtime_of_caller((const void *)body, INTERFACE_LLVM), __kmpc_fork_call)(at, 0, body);
    return;
  }
  void *usual[USUAL_WORDS],
      **words = word_count <= USUAL_WORDS ? usual : alloca((size_t)word_count * sizeof *words);
  __asm__("" : "=m"(usual)); /* the spare words may hold anything, and clearing them takes time */
  va_list given;
  va_start(given, body);
  for (int i = 0; i < word_count; i++) words[i] = va_arg(given, void *);
  va_end(given);
  struct parallel parallel = {.at = at, .body = body, .word_count = word_count, .words = words};
  team_start(&parallel.team, (const void *)body, INTERFACE_LLVM, at ? at->source : NULL);
  REAL(parallel.team.object->runtime, __kmpc_fork_call)
  (at, 1, (llvm_body *)(void (*)(void))run_body, &parallel);
}

EXPORTED void *__kmpc_omp_task_alloc(struct location *at, int32_t thread, int32_t flags,
                                     size_t size, size_t shared_size, llvm_task *function) {
  const struct runtime *runtime = runtime_of_caller(__builtin_return_address(0), INTERFACE_LLVM);
  return REAL(*runtime, __kmpc_omp_task_alloc)(at, thread, flags, size, shared_size,
                                               function ? llvm_task_stand_in(function) : NULL);
}
