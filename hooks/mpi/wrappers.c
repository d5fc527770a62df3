/* Makes a wrapper of each line of calls.def, under both its MPI_ and its PMPI_ name.
 *
 * Fortran needs no wrappers of its own: its bindings convert their arguments, and call the C
 * function by one of those names. */
#include "mpi/arguments.h"
#include "mpi/bytes.h"
#include "mpi/call_region.h"
#include "mpi/requests.h"

/* Only a program that throws needs these, and it brings them. So the hook needs no libgcc_s. */
__asm__(".weak __gcc_personality_v0, _Unwind_Resume");

static inline __attribute__((always_inline)) void end_if_thrown(struct call_region *measured) {
  if (measured->error_number) call_region_end(measured, 0, *measured->error_number);
}

/* Measures the call that the thread is entering. `before` is a statement, and `bytes` an
 * expression. The empty asm keeps the compiler from holding a second copy of the arguments. */
#define DEFINE_MEASURED_CALL(name, before, bytes, ...)                                             \
  static __attribute__((noinline)) int name(PARAMETERS(__VA_ARGS__)) {                             \
    enum { LAST = LENGTH(__VA_ARGS__) - 1 };                                                       \
    word arguments[] = {__VA_ARGS__};                                                              \
    __asm__("" : "+m"(arguments));                                                                 \
    struct call *call = this_thread.entering;                                                      \
    __attribute__((cleanup(end_if_thrown))) struct call_region measured = call_region_begin(call); \
    bool is_open = measured.error_number != NULL;                                                  \
    before;                                                                                        \
    __typeof__(name) *next = __atomic_load_n(&call->next, __ATOMIC_RELAXED);                       \
    if (__builtin_expect(!is_open, 0)) return next(ELEMENTS(__VA_ARGS__));                         \
    int error = next(ELEMENTS(__VA_ARGS__)), error_number = *measured.error_number;                \
    call_region_end(&measured, bytes, error_number);                                               \
    return error;                                                                                  \
  }

/* Most calls share a function with all that have as many arguments. */
#define DEFINE_SHARED_CALL(...)                            \
  DEFINE_MEASURED_CALL(BY_LENGTH(measure_, __VA_ARGS__), , \
                       call->bytes && !error ? call->bytes(arguments) : 0, __VA_ARGS__)
DEFINE_SHARED_CALL(a)
DEFINE_SHARED_CALL(a, b)
DEFINE_SHARED_CALL(a, b, c)
DEFINE_SHARED_CALL(a, b, c, d)
DEFINE_SHARED_CALL(a, b, c, d, e)
DEFINE_SHARED_CALL(a, b, c, d, e, f)
DEFINE_SHARED_CALL(a, b, c, d, e, f, g)
DEFINE_SHARED_CALL(a, b, c, d, e, f, g, h)
DEFINE_SHARED_CALL(a, b, c, d, e, f, g, h, i)
DEFINE_SHARED_CALL(a, b, c, d, e, f, g, h, i, j)
DEFINE_SHARED_CALL(a, b, c, d, e, f, g, h, i, j, k)
DEFINE_SHARED_CALL(a, b, c, d, e, f, g, h, i, j, k, l)
DEFINE_SHARED_CALL(a, b, c, d, e, f, g, h, i, j, k, l, m)

static inline uint64_t if_sent(int error, uint64_t bytes) {
  return error ? 0 : bytes;
}

DEFINE_MEASURED_CALL(measure_start,
                     struct persistent *taken = is_open ? request_take(arguments[0]) : NULL,
                     if_sent(error, request_put_back(taken, arguments[0])), request)
DEFINE_MEASURED_CALL(measure_startall,
                     struct persistent *taken = is_open ? requests_take(requests, (int)count)
                                                        : NULL,
                     if_sent(error, requests_put_back(taken, requests)), count, requests)
DEFINE_MEASURED_CALL(measure_free, if (library_is_known()) request_forget(request), 0, request)

/* A call that is given no handle fails. */
static word handle_to_free(word address) {
  return address && library_is_known() ? handle_at(address, 0) : 0;
}

DEFINE_MEASURED_CALL(measure_comm_free, answers_forget(handle_to_free(comm)), 0, comm)

/* It is no region, so its callbacks' calls are measured, and may have the answer kept again. */
static int free_type(word type) {
  struct call *call = this_thread.entering;
  call_region_prepare(call);
  word freed = handle_to_free(type);
  answers_forget(freed);
  __typeof__(free_type) *next = __atomic_load_n(&call->next, __ATOMIC_RELAXED);
  int error = next(type);
  answers_forget(freed);
  return error;
}

/* An exported name only says which call it is, and jumps to the body. */
#define EXPORT(name, body, rule, ...)                                        \
  __attribute__((visibility("default"))) int name(PARAMETERS(__VA_ARGS__)) { \
    static struct call call = {.symbol = #name, .bytes = (rule)};            \
    this_thread.entering = &call;                                            \
    return body(__VA_ARGS__);                                                \
  }
#define WRAP_WITH(body, name, ...) \
  EXPORT(name, body, __VA_ARGS__) EXPORT(P##name, body, __VA_ARGS__)
#define WRAP(name, rule, ...) WRAP_WITH(BY_LENGTH(measure_, __VA_ARGS__), name, rule, __VA_ARGS__)

/* Makes the function `name`, which gives the value of `bytes` for the named arguments, and
 * `name_wide`, for which the counts are MPI_Counts. */
#define RULE(name, bytes, ...)                                                        \
  static inline __attribute__((always_inline))                                        \
  uint64_t name##_of(__attribute__((unused)) bool is_wide, PARAMETERS(__VA_ARGS__)) { \
    return bytes;                                                                     \
  }                                                                                   \
  RULE_OF_WIDTH(name, name##_of, false, __VA_ARGS__)                                  \
  RULE_OF_WIDTH(name##_wide, name##_of, true, __VA_ARGS__)
#define RULE_OF_WIDTH(name, rule, is_wide, ...)                         \
  static __attribute__((unused)) uint64_t name(const word *arguments) { \
    enum { LAST = LENGTH(__VA_ARGS__) - 1 };                            \
    return rule(is_wide, ELEMENTS(__VA_ARGS__));                        \
  }

/* The same for a call that makes a persistent request, whose bytes count at each start. */
#define LATER_RULE(name, bytes, ...) RULE(name, (request_remember(request, bytes), 0), __VA_ARGS__)

#define COUNT(count) (is_wide ? (int64_t)(count) : (int)(count))
#define BLOCK(count, type) ((struct buffer_part){COUNT(count), type})
#define BLOCKS(counts, type) ((struct buffer_parts){counts, type, is_wide, false})
#define TYPED_BLOCKS(counts, types) ((struct buffer_parts){counts, types, is_wide, true})

/* A call that sends nothing. */
#define CALL(name, ...) WRAP(MPI_##name, NULL, __VA_ARGS__)

/* Calls that have counts, and so a second form for large counts. The first sends nothing. */
#define CALL_AND_LARGE_COUNT(name, ...) CALL(name, __VA_ARGS__) CALL(name##_c, __VA_ARGS__)
#define COUNTED(name, rule, ...) \
  WRAP(MPI_##name, rule, __VA_ARGS__) WRAP(MPI_##name##_c, rule##_wide, __VA_ARGS__)

/* A call that sends `bytes`, with its nonblocking form. */
#define SENDING(name, nonblocking, bytes, ...) \
  RULE(sent_by_##name, bytes, __VA_ARGS__)     \
  COUNTED(name, sent_by_##name, __VA_ARGS__)   \
  COUNTED(nonblocking, sent_by_##name, __VA_ARGS__, request)

#define PERSISTENT(name, bytes, ...)                      \
  LATER_RULE(kept_by_##name, bytes, __VA_ARGS__, request) \
  COUNTED(name##_init, kept_by_##name, __VA_ARGS__, request)

/* Open MPI 4 has the persistent collectives under MPIX_. */
#define COLLECTIVE(name, nonblocking, bytes, ...) \
  SENDING(name, nonblocking, bytes, __VA_ARGS__)  \
  PERSISTENT(name, bytes, __VA_ARGS__, info)      \
  WRAP(MPIX_##name##_init, kept_by_##name, __VA_ARGS__, info, request)

#include "mpi/calls.def"
