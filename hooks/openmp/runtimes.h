/* Finds the OpenMP runtime that a program or library would call without the hook. A process can
 * have several, as each Python wheel may bring its own. */
#ifndef TARE_HOOKS_OPENMP_RUNTIMES_H
#define TARE_HOOKS_OPENMP_RUNTIMES_H

#include <link.h>
#include <stdbool.h>

/* LLVM's runtime has both. */
enum interface { INTERFACE_GCC, INTERFACE_LLVM, INTERFACES };

#define RUNTIME_CALLS(X)                           \
  X(omp_get_cancellation)                          \
  X(GOMP_barrier)                                  \
  X(GOMP_barrier_cancel)                           \
  X(GOMP_loop_end)                                 \
  X(GOMP_loop_end_cancel)                          \
  X(GOMP_parallel)                                 \
  X(GOMP_parallel_end)                             \
  X(GOMP_parallel_loop_dynamic)                    \
  X(GOMP_parallel_loop_dynamic_start)              \
  X(GOMP_parallel_loop_guided)                     \
  X(GOMP_parallel_loop_guided_start)               \
  X(GOMP_parallel_loop_maybe_nonmonotonic_runtime) \
  X(GOMP_parallel_loop_nonmonotonic_dynamic)       \
  X(GOMP_parallel_loop_nonmonotonic_guided)        \
  X(GOMP_parallel_loop_nonmonotonic_runtime)       \
  X(GOMP_parallel_loop_runtime)                    \
  X(GOMP_parallel_loop_runtime_start)              \
  X(GOMP_parallel_loop_static)                     \
  X(GOMP_parallel_loop_static_start)               \
  X(GOMP_parallel_reductions)                      \
  X(GOMP_parallel_sections)                        \
  X(GOMP_parallel_sections_start)                  \
  X(GOMP_parallel_start)                           \
  X(GOMP_sections_end)                             \
  X(GOMP_sections_end_cancel)                      \
  X(GOMP_single_copy_end)                          \
  X(GOMP_single_copy_start)                        \
  X(GOMP_task)                                     \
  X(GOMP_taskloop)                                 \
  X(GOMP_taskloop_ull)                             \
  X(__kmp_invoke_microtask)                        \
  X(__kmpc_barrier)                                \
  X(__kmpc_cancel_barrier)                         \
  X(__kmpc_copyprivate)                            \
  X(__kmpc_end_reduce)                             \
  X(__kmpc_fork_call)                              \
  X(__kmpc_omp_task_alloc)                         \
  X(__kmpc_reduce)                                 \
  X(__kmpc_reduce_nowait)

/* A call that the runtime lacks ends the program, as the dynamic linker would. */
struct runtime {
#define X(name) void (*real_##name)(void);
  RUNTIME_CALLS(X)
#undef X
};

/* The runtime's function, with the type of the hook's of that name. */
#define REAL(runtime, name) ((__typeof__(name) *)(runtime).real_##name)

#define EXPORTED __attribute__((visibility("default")))

/* `caller` has no headers if the code is in no file. */
void runtime_find(struct runtime *runtime, const struct dl_phdr_info *caller,
                  enum interface interface);

/* The C library's dlclose(), and not the hook's. */
int close_library(void *handle);

static inline bool is_in_hook(const void *address) {
  extern const char __ehdr_start[] __attribute__((visibility("hidden"))),
      _etext[] __attribute__((visibility("hidden")));
  return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_etext;
}

#endif
