/* Sampling that keeps to an overhead budget, and marks that tie samples to single requests.
 *
 * A program that is to be recorded needs only the marks:
 *
 *   tare_request_begin(id);
 *   serve();
 *   tare_request_end();
 *
 * A recorder opens a sampler, starts it, and drains it every tare_sampler_wait_ms(). */
#ifndef TARE_SAMPLE_H
#define TARE_SAMPLE_H

#include "tare.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Request marks ----
 *
 * A thread works on one request at a time. The marks never block, never fail and do not change
 * errno. Do not call them from a signal handler.
 *
 * A mark usually makes no system call. It makes some at a process's first mark, and when a new
 * thread cannot reuse the buffer of an ended one. Under a budget it sometimes reads a struct
 * tare_usage, outside the request's time. While events are counted for requests, it also opens,
 * reads and closes the counters. */

TARE_API void tare_request_begin(uint64_t id);
TARE_API void tare_request_end(void);

/* Sets this thread's request aside. Any thread of the process can then resume it. */
TARE_API void tare_request_pause(void);
TARE_API void tare_request_resume(uint64_t id);

#define TARE_MAX_KIND 48

/* Gives this thread's open request a kind, such as "GET". A report compares it with requests of
 * the same kind. The text is copied, and cut between two characters if it has more than
 * TARE_MAX_KIND bytes. NULL and "" do nothing. */
TARE_API void tare_request_kind(const char *kind);

/* ---- The register tag ----
 *
 * Keeps the low 48 bits of an id in a register that each sample records. Compile the program with
 * -ffixed-r15 or -ffixed-x28. Libraries still use that register, so a tag carries a signature, and
 * tare_tag_end() must put the old value back before a return into code built without the flag.
 *
 *   uint64_t outer = tare_tag_begin(id);
 *   serve();
 *   tare_tag_end(outer);
 */
#define TARE_TAG_SIGNATURE UINT64_C(0xa7e5000000000000)
#define TARE_TAG_ID_MASK UINT64_C(0x0000ffffffffffff)

#if defined(__x86_64__) && defined(__LP64__)
#define TARE_TAG_REGISTER "r15"
#define TARE_TAG_GET "{movq %%r15, %0|mov %0, r15}"
#define TARE_TAG_SET "{movq %0, %%r15|mov r15, %0}"
#elif defined(__aarch64__) && defined(__LP64__)
#define TARE_TAG_REGISTER "x28"
#define TARE_TAG_GET "mov %0, x28"
#define TARE_TAG_SET "mov x28, %0"
#endif

#ifdef TARE_TAG_REGISTER
static inline __attribute__((always_inline)) void tare_tag_end(uint64_t outer) {
  __asm__ __volatile__(TARE_TAG_SET : : "r"(outer) : "memory");
}

static inline __attribute__((always_inline)) uint64_t tare_tag_begin(uint64_t id) {
  uint64_t outer;
  __asm__ __volatile__(TARE_TAG_GET : "=r"(outer));
  tare_tag_end(TARE_TAG_SIGNATURE | (id & TARE_TAG_ID_MASK));
  return outer;
}
#endif

/* ---- Records ----
 *
 * Each starts with a struct tare_record, whose `type` says which struct it is. Skip unknown types.
 * Strings are never NULL. */

enum tare_record_type {
  TARE_RECORD_SAMPLE = 1, /* struct tare_sample, of the sampled event */
  TARE_RECORD_FAULT = 2,  /* struct tare_sample, of `period` page faults */
  TARE_RECORD_SWITCH_OUT = 3,
  TARE_RECORD_SWITCH_IN = 4,
  TARE_RECORD_BEGIN = 5, /* struct tare_mark, as are the next three */
  TARE_RECORD_END = 6,
  TARE_RECORD_PAUSE = 7,
  TARE_RECORD_RESUME = 8,
  TARE_RECORD_MAPPING = 9, /* struct tare_mapping; it replaces whatever it overlaps */
  TARE_RECORD_NAME = 10,   /* struct tare_task: a thread got a name */
  TARE_RECORD_EXEC = 11,   /* struct tare_task: likewise, and the process's mappings are gone */
  TARE_RECORD_FORK = 12,   /* struct tare_task: a new process if `pid` is not `parent_pid` */
  TARE_RECORD_EXIT = 13,   /* struct tare_task: a thread ended */
  /* struct tare_gap: `count` records of `cpu`, of any thread and any type but marks, are missing
   * between `since` and `time`. */
  TARE_RECORD_LOST = 14,
  /* struct tare_gap: `count` marks of this thread are missing between `since` and `time`. The
   * request that it had open at `since` has no known end. */
  TARE_RECORD_DROPPED = 15,
  TARE_RECORD_THROTTLE = 16, /* the kernel takes no samples of this thread until its next tick */
  TARE_RECORD_PERIOD = 17,   /* struct tare_periods: those in force from now on */
  TARE_RECORD_NOTE = 18,     /* struct tare_note */
  TARE_RECORD_SPAN = 19,     /* struct tare_span */
  TARE_RECORD_USAGE = 20,    /* struct tare_usage */
  /* struct tare_sample, from a slow timer. It does not count in a profile. It supplies the tag, and
   * the instruction that entered the kernel, where samples in the kernel lack them. */
  TARE_RECORD_USER_STATE = 21,
  TARE_RECORD_KIND = 22,   /* struct tare_kind_mark */
  TARE_RECORD_COUNTS = 23, /* struct tare_counts */
  TARE_RECORD_WAIT = 24,   /* struct tare_wait */
  /* struct tare_sample: where the thread blocked, for its wait of the same `time`. */
  TARE_RECORD_WAIT_STACK = 25,
  /* struct tare_sample: the stack of the thread that ended a wait. The wait is that of the thread
   * whose id is in `tag`, with the same `time`. The waker may be an interrupt, another program, or
   * a process that has called exec since. Its ids are then 0, and it has only the kernel's
   * frames. */
  TARE_RECORD_WAKER_STACK = 26,
  TARE_RECORD_SYMBOL = 27 /* struct tare_symbol */
};

/* Bits of tare_record.flags. */
enum tare_record_flag {
  TARE_IN_KERNEL = 1 << 0,   /* a sample or fault in kernel mode */
  TARE_EXACT_IP = 1 << 1,    /* `ip` is the very instruction that caused the event */
  TARE_HAS_TAG = 1 << 2,     /* `tag` is a request's id */
  TARE_ROUGH_TIME = 1 << 3,  /* `time` is when the sample was drained: tie no request to it */
  TARE_PREEMPTED = 1 << 4,   /* switched out while it could still run; if not, it blocked */
  TARE_PREEXISTING = 1 << 5, /* a mapping or name that was there before sampling started */
  /* A begin or resume came while another request was open, so that request has no known end. Or an
   * end or pause came while none was open, and its `id` means nothing. */
  TARE_UNBALANCED = 1 << 6,
  /* A sample's chain is right as far as it goes, but its outer callers are missing: */
  TARE_STACK_TOO_DEEP = 1 << 7,   /* they lay beyond the most frames or bytes that are taken */
  TARE_STACK_NOT_UNWOUND = 1 << 8 /* nothing told how to find them */
};

struct tare_record {
  uint32_t size;  /* of the whole struct, which later versions may lengthen */
  uint32_t type;  /* enum tare_record_type */
  uint32_t flags; /* enum tare_record_flag */
  int32_t cpu;    /* -1 if unknown, as for marks */
  int32_t pid, tid;
  uint64_t time; /* nanoseconds of CLOCK_MONOTONIC_RAW, for every type */
};

struct tare_sample {
  struct tare_record record;
  uint64_t ip;
  uint64_t period;      /* its weight: the events, or a timer's nanoseconds, that it stands for */
  uint64_t tag;         /* with TARE_HAS_TAG */
  uint64_t address;     /* of the data, with TARE_SAMPLE_MEMORY and for faults; else 0 */
  uint64_t data_source; /* union perf_mem_data_src, or 0 */
  uint64_t latency;     /* in cycles, or 0 */
  /* Innermost first, starting at `ip`, with no context markers. The first `kernel_depth` are the
   * kernel's. Without TARE_SAMPLE_CALL_CHAIN, a sample in the kernel may still have two entries:
   * `ip`, and the user-mode instruction that entered the kernel. */
  const uint64_t *chain;
  const uint64_t *registers; /* one for each bit of tare_sampling.register_mask, lowest first */
  uint32_t chain_length, kernel_depth;
  uint32_t register_count; /* 0 if the sample has none */
  const void *bytes;       /* whatever else its stream keeps with a sample */
  uint32_t byte_count;
  uint32_t stream; /* an index into tare_sampling.streams */
  /* With tare_sampler_options.stack_bytes, what an unwinder needs; else NULL. They hold the
   * program's data, so a recording never keeps them. */
  const uint64_t *user_registers; /* the general ones, in the order of <asm/perf_regs.h> */
  const void *stack;              /* from the user's stack pointer up */
  uint64_t stack_size;
};

/* An end or a pause has the id of the request that its thread began or resumed. It is left out if
 * that begin or resume was dropped, or came before sampling started. */
struct tare_mark {
  struct tare_record record;
  uint64_t id;
};

/* Executable memory. A file with neither a build id nor a size could not be identified. */
struct tare_mapping {
  struct tare_record record;
  uint64_t start, length, offset;
  const char *path;     /* or "[vdso]", "//anon" and the like */
  const char *build_id; /* in lower-case hexadecimal, or "" */
  uint64_t file_size;   /* these two may be 0 if there is a build id */
  uint64_t file_mtime_ns;
};

struct tare_task {
  struct tare_record record;
  int32_t parent_pid, parent_tid; /* for a fork */
  const char *name;               /* for a name or an exec */
};

struct tare_gap {
  struct tare_record record;
  uint64_t since, count;
};

struct tare_periods {
  struct tare_record record;
  uint64_t period, fault_period; /* the second is 0 while faults are not sampled */
};

/* Which streams were open from `since` to `time`, and what the program used in that time. Each span
 * starts where the one before it ended, and comes after its own records. A span in which the stream
 * of samples was closed is a gap between bursts. A reader should scale up the samples on both sides
 * of a gap to fill it. */
struct tare_span {
  struct tare_record record;
  uint64_t since;
  uint64_t streams; /* bit i is set if tare_sampling.streams[i] was open */
  uint64_t cpu_ns;  /* the program's */
  int64_t events;   /* by the counter, or TARE_MISSING */
  uint64_t cost_ns; /* the part that recording added to the kernel's work, apart from samples */
};

/* What a thread has used since it started. The thread read this itself, at the mark with the same
 * `time`. Under a budget it does so now and then, and at the end of a slow request. */
struct tare_usage {
  struct tare_record record;
  uint64_t cpu_ns;
  uint64_t waits, preemptions; /* switches out: because it blocked, and while it could run */
  uint64_t faults;
};

/* The kind of the request that the thread has open. The last one holds. */
struct tare_kind_mark {
  struct tare_record record;
  const char *name;
};

/* What a thread counted from its begin or resume to the end or pause of the same `time`. */
struct tare_counts {
  struct tare_record record;
  const int64_t *values; /* one for each of tare_sampling.request_events; exact, or TARE_MISSING */
  uint32_t count;
};

/* A thread was off its CPU from `since` to `time`, during a request or just before an exit.
 * `other_tid` is the thread that woke it. With TARE_PREEMPTED, it is the thread that took its CPU.
 * Waits below 0.1 ms have no such record. */
struct tare_wait {
  struct tare_record record;
  uint64_t since;
  int32_t other_pid, other_tid; /* 0 if unknown, or an interrupt */
  const char *other_name;       /* the thread's, "[interrupt]", or "" if unknown */
};

/* A function's name. It is stored because the function's file may be gone when the recording is
 * read. */
struct tare_symbol {
  struct tare_record record;
  /* As in struct tare_mapping. With a path of "", it is code that the process `pid` generated. */
  const char *path, *build_id;
  uint64_t file_size, file_mtime_ns;
  uint64_t offset, length; /* in the file; for generated code and "[kernel]", an address */
  /* The name as the file has it, which may be mangled. A function without one is named like
   * "+0x4a10". For generated code, `file_mtime_ns` is the time from which the name holds, and ""
   * ends the earlier names. */
  const char *name;
};

/* Sentences for the user: what could not be seen or done, why, and the remedy. */
struct tare_note {
  struct tare_record record;
  const char *text;
};

/* ---- The sampler ---- */

struct tare_sampler;

enum tare_mechanism {
  TARE_BY_TIMER = 1,
  TARE_BY_OVERFLOW = 2,
  TARE_BY_IBS = 3,
  TARE_BY_PEBS = 4, /* with an interrupt a sample */
  TARE_BY_BATCHED_PEBS = 5
};

/* Bits of tare_sampler_options.flags and tare_sampling.flags. */
enum tare_sample_flag {
  TARE_SAMPLE_CALL_CHAIN = 1 << 0, /* by frame pointers */
  TARE_SAMPLE_REGISTERS = 1 << 1,  /* the general ones */
  TARE_SAMPLE_MEMORY = 1 << 2,     /* the data's address, source and latency */
  TARE_SAMPLE_TAG = 1 << 3,        /* the register tag */
  TARE_SAMPLE_KERNEL = 1 << 4,     /* kernel mode too, if this user may; a note says if not */
  TARE_SAMPLE_SWITCHES = 1 << 5,
  TARE_SAMPLE_FAULTS = 1 << 6,
  TARE_SAMPLE_MARKS = 1 << 7,
  TARE_SAMPLE_MAPPINGS = 1 << 8,   /* and threads' names */
  TARE_SAMPLE_PRECISE = 1 << 9,    /* fail rather than sample with skid */
  TARE_SAMPLE_UNBATCHED = 1 << 10, /* take an interrupt a sample even where PEBS could batch */
  TARE_SAMPLE_ON_EXEC = 1 << 11,   /* start at the process's next exec */
  /* The draining thread does nothing else, so all of its time counts against the budget. */
  TARE_SAMPLE_OWN_THREAD = 1 << 12,
  /* Open events on the program's threads, even if this user may sample whole CPUs. */
  TARE_SAMPLE_PER_THREAD = 1 << 13,
  /* Where requests block, and who wakes or preempts them, as far as this user may see. It needs
   * TARE_SAMPLE_SWITCHES. These stacks are taken even without TARE_SAMPLE_CALL_CHAIN. */
  TARE_SAMPLE_WAITS = 1 << 14,
  /* Every process but the recorder, in place of `pid`. It needs the right to sample whole CPUs. */
  TARE_SAMPLE_ALL = 1 << 15
};

enum tare_probe_kind { TARE_PROBE_NO_KIND, TARE_PROBE_NUMBER, TARE_PROBE_TEXT };

/* Two of the kernel's uprobe events, whose hits begin and end requests in place of marks. */
struct tare_probes {
  size_t size;
  uint64_t begin_id, end_id; /* as their `id` files in tracefs give them */
  double pair_ns;            /* what a hit of each costs the program, together */
  int32_t kind; /* enum tare_probe_kind: what the begin's first argument is, an s64 or a string */
  /* Set it to 1 if the probes are at a function's entry and its return instructions. A hit of the
   * end probe then counts only if its stack pointer is that of the begin. */
  int32_t same_frame;
};

/* An environment variable. Set it to the recorder's process id for a program that you start, so
 * that its very first marks are recorded. */
#define TARE_RECORDER_VARIABLE "TARE_RECORDER"

/* Zero it and set `size`; zero is the default of every other field. */
struct tare_sampler_options {
  size_t size;    /* sizeof(struct tare_sampler_options) */
  uint64_t flags; /* enum tare_sample_flag */
  /* The name of one event. NULL means cycles. It means cpu-clock if cycles cannot be sampled, or if
   * their interrupts would be slow, as with call chains. With TARE_SAMPLE_MEMORY it means
   * mem-loads, if the CPU has that. */
  const char *event;
  /* The share of the program's CPU time that sampling may cost, above 0 and at most 1. The sampler
   * then adjusts the period to the program. If this, `period` and `rate` are all 0, the budget is
   * 0.01. */
  double budget;
  uint64_t period; /* a fixed period, or with a budget the first one */
  /* The costs to assume. NULL takes the stored calibration. If none is stored and there is a
   * budget, the open calibrates first. */
  const struct tare_costs *costs;
  uint64_t ring_bytes;      /* for each CPU; rounded down to a power of two */
  uint64_t watermark_bytes; /* how full a ring is when its descriptor becomes readable */
  uint64_t mark_capacity;   /* the marks that a thread of a new program can hold */
  /* A process, with its present and later threads and children; 0 for the calling thread. */
  int64_t pid;
  uint64_t rate; /* instead of a budget or a period: samples a second of CPU time */
  /* The records that batched PEBS gathers on a CPU before a drain takes them. */
  uint64_t batch;
  /* The bytes of the user's stack to give with each call chain, for an unwinder; at most 61,440. */
  uint64_t stack_bytes;
  const struct tare_probes *probes; /* or NULL. They need the right to sample whole CPUs */
  const char *request_events;       /* a list of events to count for each request, or NULL */
  const int64_t *more_pids;         /* processes beside `pid`, each with its children */
  uint64_t more_pid_count;
  const char *cgroup; /* with TARE_SAMPLE_ALL, only the processes in or below this directory */
};

/* What a stream of events is for. */
enum tare_role {
  TARE_ROLE_SAMPLES = 1,
  TARE_ROLE_FAULTS = 2,
  TARE_ROLE_SWITCHES = 3,
  TARE_ROLE_TASKS = 4, /* threads, their names and their mappings */
  TARE_ROLE_TOTAL = 5, /* counts the sampled event, and has no records */
  TARE_ROLE_USER_STATE = 6,
  TARE_ROLE_WAITS = 7,  /* where threads block */
  TARE_ROLE_WAKERS = 8, /* who wakes them */
  TARE_ROLE_BEGINS = 9, /* probes; between bursts no request is seen */
  TARE_ROLE_ENDS = 10
};

#define TARE_MAX_STREAMS 64

/* One of a sampler's events, on all the threads or CPUs that it is opened on. */
struct tare_stream {
  size_t size;
  const char *event;
  uint64_t type, config, sample_type; /* as in struct perf_event_attr */
  double share;    /* of the budget, past which it is closed when the budget is short; or 1 */
  int32_t role;    /* enum tare_role */
  int32_t on_cpus; /* 1 if it is opened on whole CPUs, and other programs' records are dropped */
};

/* How a sampler samples. */
struct tare_sampling {
  size_t size;
  const char *event;
  const char *unit;      /* of the period: "ns", or "" for a count */
  uint64_t flags;        /* enum tare_sample_flag: what was granted */
  uint64_t type, config; /* as in struct perf_event_attr */
  uint64_t sample_type;
  uint64_t register_mask; /* numbered as in <asm/perf_regs.h> */
  uint64_t asked_period;  /* tare_sampler_options.period */
  uint64_t period;        /* the first, as the mechanism takes it; 0 with a rate */
  uint64_t least_period;  /* the mechanism's own limit */
  uint64_t max_rate;      /* interrupts a second at which the kernel throttles */
  uint64_t ring_bytes, watermark_bytes;
  double budget;     /* 0 with a fixed period */
  int32_t mechanism; /* enum tare_mechanism */
  int32_t precision; /* 0 any skid, 1 constant skid, 2 none, 3 none and evenly spread */
  int32_t pid;
  int32_t has_time;          /* 0 if samples have TARE_ROUGH_TIME */
  uint64_t asked_rate, rate; /* tare_sampler_options.rate, and that lowered to `max_rate` */
  uint64_t batch;            /* as in the options, within what the CPU holds; 0 without batches */
  const struct tare_stream *const *streams; /* the first is that of the samples */
  uint64_t stream_count;
  /* The samples a second that a budget keeps below, so that no batch fills; or 0 for any. */
  uint64_t batched_rate;
  uint64_t stack_bytes;
  const char *request_events; /* their names, with a newline between two; or "" */
};

/* What has been seen and spent. Costs are in nanoseconds. */
struct tare_sample_totals {
  size_t size;
  int64_t events;      /* from a counter that is never throttled; or TARE_MISSING */
  double coverage;     /* below 1, `events` is scaled up from this share of the time */
  uint64_t cpu_ns;     /* the program's CPU time while sampled */
  uint64_t elapsed_ns; /* since the start */
  uint64_t samples;
  uint64_t sampled_events; /* the sum of their periods */
  uint64_t lost;           /* records of any type that did not fit in a ring */
  uint64_t throttles;
  uint64_t fault_samples;
  uint64_t switches; /* switches out */
  uint64_t marks, requests, unbalanced_marks, dropped_marks;
  uint64_t period, period_changes; /* the latest period, and how often it changed */
  uint64_t drains;
  /* By the calibration, or 0 without one. */
  uint64_t sample_cost, fault_cost, switch_cost, mark_cost;
  uint64_t recorder_cost; /* measured */
  /* All costs, as a share of the CPU time that the program would have used without them. It is NaN
   * without a calibration. If the program keeps less than one core busy, the recorder's time is
   * taken as a share of one core. */
  double spent;
  double least_budget; /* if the budget was not kept, the least that could be; else 0 */
  uint64_t task_cost;  /* of threads, processes and mappings that came and went */
  uint64_t gaps;       /* between bursts; 0 if sampling never paused */
  uint64_t gap_cpu_ns; /* the part of `cpu_ns` that fell in them */
};

/* Chooses the best mechanism for the event, and opens a sampler that is not yet started. */
TARE_API int tare_sampler_open(struct tare_sampler **sampler,
                               const struct tare_sampler_options *options);

/* A sampler starts and stops once. Drain it once more after the stop. */
TARE_API int tare_sampler_start(struct tare_sampler *sampler);
TARE_API int tare_sampler_stop(struct tare_sampler *sampler);

/* The record lasts until the visitor returns. A negative result is passed on by the drain, and the
 * rest of that drain's records are not visited. */
typedef int (*tare_record_visitor)(const struct tare_record *record, void *context);

/* Calls `visit` for each record since the last drain, and adjusts the sampling to the budget. The
 * kernel's records come first, in order of time. The marks follow, thread by thread. Only one
 * thread at a time may use a sampler. */
TARE_API int tare_sampler_drain(struct tare_sampler *sampler, tare_record_visitor visit,
                                void *context);

/* Returns how long to wait before the next drain. Drain sooner if one of the descriptors becomes
 * readable. */
TARE_API int tare_sampler_wait_ms(const struct tare_sampler *sampler);

/* Returns the wait before the next drain in nanoseconds. Batched PEBS and short bursts can need
 * less than a millisecond. */
TARE_API int64_t tare_sampler_wait_ns(const struct tare_sampler *sampler);

/* Gives the descriptors to poll between drains. Returns their number, and fills in at most
 * `capacity`. They stay the same until the close. */
TARE_API int tare_sampler_descriptors(const struct tare_sampler *sampler, int *descriptors,
                                      int capacity);

/* Describes how the sampler samples. The result is valid until the close. */
TARE_API const struct tare_sampling *tare_sampler_sampling(const struct tare_sampler *sampler);

/* Fills in the totals as of the last drain. The caller sets `size`. */
TARE_API int tare_sampler_totals(const struct tare_sampler *sampler,
                                 struct tare_sample_totals *totals);

/* Closes the sampler. NULL is allowed. */
TARE_API void tare_sampler_close(struct tare_sampler *sampler);

/* "timer", "overflow", "IBS", "PEBS" or "batched PEBS". */
TARE_API const char *tare_mechanism_name(int mechanism);

/* ---- The cost model: time = base + alpha x samples ---- */

#define TARE_MAX_FIT_POINTS 8

struct tare_fit_point {
  uint64_t period;
  double samples, elapsed_ns;
};

/* Nanoseconds, for one CPU model, kernel, mechanism and sample layout. */
struct tare_costs {
  size_t size;                  /* sizeof(struct tare_costs) */
  double alpha;                 /* that a sample takes from the program */
  double alpha_low, alpha_high; /* its 95% confidence interval */
  double r_squared;
  double echo;      /* cycles, or a timer's nanoseconds, of each period that the sample uses up */
  double base_ns;   /* the busy loop without samples, by the fit */
  double drain_ns;  /* that a sample takes from the recorder */
  double switch_ns; /* added to a switch out and back in */
  double fault_ns;  /* a sample of page faults */
  double mark_ns;
  double fault_count_ns; /* added to every page fault while faults are sampled */
  double event_count_ns; /* likewise for the sampled event, if the kernel itself counts it */
  double event_rate;     /* events a nanosecond in the busy loop */
  uint64_t point_count;
  struct tare_fit_point points[TARE_MAX_FIT_POINTS];
  /* With events on the threads, `switch_ns` above and: */
  double task_ns;         /* added to a thread's or a process's start and end */
  double after_switch_ns; /* added to a switch for a second after such events are closed */
  /* With events on whole CPUs; 0 if this user may not open those. */
  double cpu_switch_ns, cpu_task_ns;
  double total_switch_ns, total_task_ns; /* what the total's counter adds to these two */
  double file_mapping_ns;                /* added to mapping a file, */
  double memory_mapping_ns;              /* and to mapping other memory */
  double first_mark_ns;                  /* added to a thread's first mark, */
  double mark_ring_ns;   /* more if it finds no ended thread's buffer to take over, */
  double mark_search_ns; /* and more for a process's first */
  double usage_ns;       /* a thread's reading of its own usage */
  double user_state_ns;  /* a TARE_RECORD_USER_STATE; 0 if none are needed */
  double after_task_ns;  /* added for good to the start of a thread by one that has had events */
  double carry_ns;       /* added to a switch by each further event on the thread */
  double wait_ns; /* the stack of a thread that blocks, or wakes another; 0 without the kernel */
};

/* Bits for tare_calibrate(), and of its result. */
enum tare_calibration_flag {
  TARE_COSTS_STORED = 1 << 0,  /* take the stored costs if there are any; they were taken */
  TARE_COSTS_NOT_KEPT = 1 << 1 /* do not store new ones; they were not, see tare_last_error() */
};

/* Measures the costs of sampling with these options. It runs on the calling thread, and takes a few
 * seconds. The result is stored in $XDG_CACHE_HOME/tare or ~/.cache/tare. The caller sets
 * costs->size. */
TARE_API int tare_calibrate(const struct tare_sampler_options *options, int flags,
                            struct tare_costs *costs);

/* A plain run of a program, and what sampling would make of it. */
struct tare_plan {
  size_t size; /* sizeof(struct tare_plan) */
  /* The caller fills in these. */
  double events, switches, faults, marks;
  double cpu_ns, elapsed_ns;
  double cpus; /* that the program and the recorder may use */
  /* tare_plan_sampling() fills in these. */
  uint64_t period;
  double samples;
  double busy_cores;   /* among which the cost is shared; at least 1 */
  double cost_ns;      /* on all cores, with the recorder's */
  double predicted_ns; /* elapsed */
  double least_budget; /* if the budget cannot be kept, the least that can; else 0 */
  double coverage;     /* below 1, sampling would be in bursts, for this share of the time */
};

/* Predicts the cost and the elapsed time of a sampled run. With sampling->budget it chooses the
 * period, and otherwise it takes sampling->period. */
TARE_API int tare_plan_sampling(const struct tare_sampling *sampling,
                                const struct tare_costs *costs, struct tare_plan *plan);

#ifdef __cplusplus
}
#endif

#endif
