#include "sampling/mechanism.h"

#include <errno.h>
#include <string.h>

#include "events/lists/list.h"
#include "events/name/builder.h"
#include "events/name/counts.h"
#include "events/tables/generic.h"
#include "kernel/diagnosis.h"
#include "kernel/host.h"
#include "kernel/pmu_folders.h"
#include "kernel/syscalls.h"
#include "sampling/layout.h"
#include "sampling/pebs.h"
#include "support/error.h"
#include "support/slice.h"

enum {
  MAX_PRECISION = 3,
  TRY_PERIOD = 1 << 20,
  TRY_RATE = 1,
  LEAST_TIMER_PERIOD = 10000,
  LEAST_IBS_PERIOD = 144,
  IBS_SOFTWARE_FILTER = 1 /* in config2 */
};

#define IBS_LIMITS                                                                              \
  "before Linux 6.14 only with kernel mode. Before 6.2 it also samples only whole CPUs, which " \
  "needs CAP_PERFMON or kernel.perf_event_paranoid at 0"

static bool has_file(const char *path) {
  char text[32];
  return sys_read_file(path, text, sizeof text) >= 0;
}

/* Elsewhere the kernel accepts any precision, and gives none. */
static bool may_be_precise(const struct encoding *encoding) {
#ifdef ARCH_X86_64
  return encoding->pmu->kind == PMU_CORE;
#else
  (void)encoding;
  return false;
#endif
}

static bool is_fault(const struct perf_event_attr *attr) {
  return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                              attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                              attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static int kind_at(const struct encoding *encoding, int level) {
  if (generic_is_clock(&encoding->attr)) return TARE_BY_TIMER;
  if (strncmp(encoding->pmu->name, "ibs_", 4) == 0) return TARE_BY_IBS;
  if (!level) return TARE_BY_OVERFLOW;
  return has_file(HOST_PMU_DIRECTORY "/ibs_op/type") ? TARE_BY_IBS : TARE_BY_PEBS;
}

/* IBS has no filters. The kernel can drop the samples of one mode afterwards, if asked to. */
static void suit_ibs(struct perf_event_attr *attr) {
  attr->exclude_hv = 0;
  if (attr->exclude_kernel || attr->exclude_user) attr->config2 |= IBS_SOFTWARE_FILTER;
}

/* Before Linux 6.2, IBS opens only on whole CPUs. */
static int place_ibs(struct mechanism *mechanism, struct sample_source *source) {
  bool per_thread = mechanism->flags & TARE_SAMPLE_PER_THREAD;
  int error = source_try_open(source, ON_THREAD).error;
  mechanism->needs_whole_cpus = error && !per_thread;
  return per_thread ? error : 0;
}

struct attempt {
  int level;
  bool batched, without_time, by_rate;
};

/* Fills in the sources, and returns the first error of their probes or what all of them show. */
static struct open_result try_attempt(struct mechanism *mechanism, struct attempt attempt) {
  const struct event *event = mechanism->list.events;
  struct open_result all = {0, false, true};
  mechanism->kind = kind_at(event->encodings, attempt.level);
  mechanism->sampled.count = event->encoding_count;
  mechanism->needs_whole_cpus = false;
  for (size_t i = 0; i < event->encoding_count && !all.error; i++) {
    const struct encoding *encoding = &event->encodings[i];
    struct sample_source *source = &mechanism->sampled.items[i];
    *source = (struct sample_source){encoding_attr(encoding), encoding->pmu->cpus,
                                     .on_core = encoding->pmu->kind == PMU_CORE};
    struct perf_event_attr *attr = &source->attr;
    /* Samples stand for their periods only if the event never waits for its turn. */
    attr->pinned = source->on_core;
    attr->precise_ip = (unsigned)attempt.level & MAX_PRECISION;
    attr->freq = attempt.by_rate;
    attr->sample_period = attempt.by_rate ? TRY_RATE : TRY_PERIOD;
    if (mechanism->kind == TARE_BY_IBS) suit_ibs(attr);
    layout_apply(attr, mechanism->flags, attempt.batched);
    layout_add_stack(attr, mechanism->stack_bytes);
    if (attempt.without_time) attr->sample_type &= ~(uint64_t)PERF_SAMPLE_TIME;
    layout_set_clock(attr, !attempt.batched || attempt.without_time);
    struct open_result one = source_try_open(source, RATHER_ON_CPU);
    if (!one.error && mechanism->kind == TARE_BY_IBS) one.error = place_ibs(mechanism, source);
    all = (struct open_result){one.error, all.user_reads || one.user_reads,
                               all.converts_time && one.converts_time};
  }
  return all;
}

/* The kernel does not say whether it batches, but it denies rdpmc to the events that it does. */
static void try_batching(struct mechanism *mechanism, struct attempt plain, uint64_t capacity,
                         struct sink *sink) {
  struct attempt batched = {.level = plain.level, .batched = true};
  struct open_result result = try_attempt(mechanism, batched);
  bool works = !result.error && !result.user_reads && result.converts_time;
  bool has_false_times = works && !pebs_times_are_true(&mechanism->list);
  works &= !has_false_times;
  /* A sample in the kernel gets its tag by its time. */
  bool has_all_tags =
      mechanism->flags & TARE_SAMPLE_TAG && mechanism->sampled.items->attr.exclude_kernel;
  if (!works && has_all_tags) {
    batched.without_time = true;
    result = try_attempt(mechanism, batched);
    works = !result.error && !result.user_reads;
  }
  if (!works) {
    try_attempt(mechanism, plain);
    sink_note(
        sink,
        "PEBS takes an interrupt for each sample, as this CPU and kernel do not batch samples "
        "with %s.",
        !has_false_times &&
                mechanism->flags & (TARE_SAMPLE_CALL_CHAIN | TARE_SAMPLE_MEMORY | TARE_SAMPLE_TAG)
            ? "the fields asked for"
            : "a usable time. With the register tag, in user mode only, they need none");
    return;
  }
  mechanism->kind = TARE_BY_BATCHED_PEBS;
  mechanism->batch_capacity = capacity;
  mechanism->has_time = !batched.without_time;
  mechanism->uses_scheduler_clock = !batched.without_time;
  if (batched.without_time)
    sink_note(sink,
              "Batched samples have no usable time here, so only the register tag ties them "
              "to requests.");
}

/* The kernel takes the interrupt of a full batch for one very slow sample, and lowers the whole
 * machine's limit on samples. So the recorder must come first, even when it is kept waiting. */
static bool may_fill_too_soon(const struct mechanism *mechanism,
                              const struct tare_sampler_options *options, uint64_t capacity) {
  enum { MOST_EVENTS_PER_NS = 5, INTERRUPT_NS = 3500 };
  const struct perf_event_attr *attr = &mechanism->list.events->encodings->attr;
  double least_interval_ns = LEAST_FILLING_NS / (double)capacity;
  if (options->period && (double)options->period / MOST_EVENTS_PER_NS < least_interval_ns)
    return true;
  /* A budget shortens the period while an event is rare, and any but cycles may then flood in. For
   * cycles it keeps to the least interval, which is no loss unless it could pay for more
   * interrupts. */
  bool is_cycles =
      attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
  return options->budget > 0 && (!is_cycles || INTERRUPT_NS / options->budget < least_interval_ns);
}

static void consider_batching(struct mechanism *mechanism, struct attempt plain, bool user_reads,
                              const struct tare_sampler_options *options, struct sink *sink) {
  const struct perf_event_attr *attr = &mechanism->sampled.items->attr;
  uint64_t capacity = pebs_batch_capacity(&mechanism->list, attr);
  const char *obstacle = NULL;
  if (options->rate)
    obstacle = "a rate rules out batching";
  else if (!user_reads)
    obstacle = "with rdpmc turned off, nothing would show whether the kernel batches";
  else if (!options->batch && may_fill_too_soon(mechanism, options, capacity))
    obstacle =
        "a batch could fill before the recorder empties it, and the kernel would then lower "
        "kernel.perf_event_max_sample_rate. To batch all the same, choose a batch's size";
  if (obstacle)
    sink_note(sink, "PEBS takes an interrupt for each sample, as %s.", obstacle);
  else
    try_batching(mechanism, plain, capacity, sink);
}

static int refuse_open(const struct mechanism *mechanism, int error) {
  const struct sample_source *source = mechanism->sampled.items;
  char cause[DIAGNOSIS_SIZE];
  if (error == -EOPNOTSUPP && !source->attr.precise_ip)
    return fail(error,
                "cannot sample \"%s\": its counters cannot interrupt here. Sample cpu-clock "
                "instead.",
                mechanism->name);
  if (error == -EINVAL && mechanism->kind == TARE_BY_IBS)
    return fail(error, "cannot sample \"%s\": IBS works without :G or :H, and " IBS_LIMITS ".",
                mechanism->name);
  diagnose_open(error, &source->attr, source->on_core, (struct target){0, -1}, cause);
  return fail(error, "cannot sample \"%s\": %s.", mechanism->name, cause);
}

static int refuse_precision(struct mechanism *mechanism, int least, const char *need) {
  const struct encoding *encoding = mechanism->list.events->encodings;
  struct attempt attempt = {.level = may_be_precise(encoding) ? least - 1 : 0};
  int error;
  while ((error = try_attempt(mechanism, attempt).error) && attempt.level) attempt.level--;
  /* A guest without PEBS also lacks the register that holds a load's least latency. */
  if (error && !(error == -ENXIO && encoding->precise_only)) return refuse_open(mechanism, error);
  if (attempt.level)
    return fail(
        -EOPNOTSUPP,
        "cannot sample \"%s\" at precision %d: this CPU goes up to %d. Leave the p's out to "
        "get the best there is.",
        mechanism->name, least, attempt.level);
  const char *cause = "this CPU has no precise form of it";
  if (encoding->pmu->kind != PMU_CORE)
    cause = "only the CPU's own events can be precise, by PEBS or IBS";
  else if (!may_be_precise(encoding))
    cause = "this architecture has neither PEBS nor IBS";
  else if (kind_at(encoding, 1) == TARE_BY_IBS)
    cause = "IBS takes only cycles and micro-ops, without :G or :H, and " IBS_LIMITS;
  else if (arch_is_virtual_machine())
    cause = "it has no precise form here, and most virtual machines hide PEBS";
  return fail(-EOPNOTSUPP, "cannot sample \"%s\" precisely, %s: %s. Sample %s.", mechanism->name,
              need, cause,
              encoding->precise_only ? "another event" : "without that, at the price of some skid");
}

/* Why samples with skid will not do, or NULL if they will. */
static const char *need_for_precision(const struct mechanism *mechanism) {
  const struct encoding *encoding = mechanism->list.events->encodings;
  if (is_fault(&encoding->attr) || kind_at(encoding, 0) == TARE_BY_IBS) return NULL;
  if (encoding->precise_only) return "the only way that it works";
  if (encoding->attr.precise_ip || mechanism->flags & TARE_SAMPLE_PRECISE) return "as was asked";
  return mechanism->flags & TARE_SAMPLE_MEMORY ? "as data addresses need" : NULL;
}

static int negotiate(struct mechanism *mechanism, const struct tare_sampler_options *options,
                     struct sink *sink) {
  const struct encoding *encoding = mechanism->list.events->encodings;
  const char *need = need_for_precision(mechanism);
  int asked = need ? (int)encoding->attr.precise_ip : 0, least = asked ? asked : need != NULL;
  if (encoding->precise_only && asked == 1) asked = 0; /* the event's own least, not the user's */
  struct attempt attempt = {.level = asked ? asked : MAX_PRECISION, .by_rate = options->rate != 0};
  if (!may_be_precise(encoding) || mechanism->flags & SAMPLE_WITH_SKID ||
      (!need && kind_at(encoding, 1) == TARE_BY_PEBS && !pebs_records_event(&mechanism->list)))
    attempt.level = 0;
  struct open_result result = {.error = -EOPNOTSUPP};
  while (attempt.level >= least && (result = try_attempt(mechanism, attempt)).error) {
    if (result.error == -EACCES || attempt.level == 0) return refuse_open(mechanism, result.error);
    attempt.level--;
  }
  if (result.error) return refuse_precision(mechanism, least, need);

  bool is_exact = is_fault(&encoding->attr) || (mechanism->kind == TARE_BY_IBS && !attempt.level);
  mechanism->precision = is_exact ? 2 : attempt.level;
  if (mechanism->kind != TARE_BY_PEBS) return 0;
  if (mechanism->flags & TARE_SAMPLE_MEMORY && !pebs_records_address(&encoding->attr))
    sink_note(sink,
              "PEBS records data addresses only for loads and stores, so those of \"%.200s\" mean "
              "nothing. Sample mem-loads or mem-stores.",
              mechanism->name);
  if (!(mechanism->flags & TARE_SAMPLE_UNBATCHED))
    consider_batching(mechanism, attempt, result.user_reads, options, sink);
  return 0;
}

static int check_event(const struct event_list *list) {
  const struct event *event = list->events;
  if (list->count > 1)
    return fail(-EINVAL, "a sampler takes one event, and %zu were named.", list->count);
  if (event->error)
    return fail(event->error, "cannot sample \"%s\": %s.", event->name, event->cause);
  if (event->is_formula || !event->encoding_count)
    return fail(-EINVAL,
                "cannot sample \"%s\": it is worked out from other values. Name a single event.",
                event->name);
  if (event->encodings->pmu->system_wide || event->encoding_count > MAX_CORE_TYPES)
    return fail(-EINVAL,
                "cannot sample \"%s\": it belongs to no one thread. `tare stat` counts it.",
                event->name);
  return 0;
}

/* A clock counts in every mode whatever its name asks, but its samples can be filtered. */
static void choose_clock_modes(const struct event *event, bool with_kernel) {
  const char *colon = strrchr(event->name, ':');
  bool user = colon && strpbrk(colon, "uU"), kernel = colon && strpbrk(colon, "kK");
  event->encodings->attr.exclude_user = kernel && !user;
  event->encodings->attr.exclude_kernel = !kernel && (user || !with_kernel);
}

/* Without terms, ibs_op is what the kernel makes of precise cycles. Known as those, it has a total
 * and measures time. */
static void know_ibs_as_cycles(const struct event_list *list) {
  struct encoding *encoding = list->events->encodings;
  struct perf_event_attr attr = encoding->attr;
  if (strcmp(encoding->pmu->name, "ibs_op") != 0 || attr.config || attr.config1 || attr.config2)
    return;
  attr.type = PERF_TYPE_HARDWARE, attr.config = PERF_COUNT_HW_CPU_CYCLES, attr.precise_ip = 2;
  *encoding = generic_on(list->names, list->names->cores[0], &attr);
}

static int try_modes(struct mechanism *mechanism, const char *name, bool with_kernel,
                     const struct tare_sampler_options *options, struct sink *sink) {
  mechanism_free(mechanism);
  *mechanism = (struct mechanism){
      .flags = options->flags, .stack_bytes = options->stack_bytes, .has_time = true};
  int error = event_list_parse(&mechanism->list, name, with_kernel);
  if (!error) error = check_event(&mechanism->list);
  if (error) return error;
  const struct event *event = mechanism->list.events;
  mechanism->name = event->name;
  know_ibs_as_cycles(&mechanism->list);
  if (generic_is_clock(&event->encodings->attr)) choose_clock_modes(event, with_kernel);
  return negotiate(mechanism, options, sink);
}

static int try_name(struct mechanism *mechanism, const char *name,
                    const struct tare_sampler_options *options, struct sink *sink) {
  bool with_kernel = options->flags & TARE_SAMPLE_KERNEL;
  int error = try_modes(mechanism, name, with_kernel, options, sink);
  if (!error && !with_kernel && mechanism->kind == TARE_BY_IBS &&
      !mechanism->sampled.items->attr.exclude_kernel)
    sink_note(sink, "Kernel mode is sampled too, as \"%.200s\" does not leave it out.", name);
  if (!with_kernel || (error != -EACCES && error != -EPERM)) return error;
  error = try_modes(mechanism, name, false, options, sink);
  if (!error)
    sink_note(sink,
              "Time in the kernel is not sampled, as this user may not: kernel.perf_event_paranoid "
              "is %ld. That needs 1 or less, or CAP_PERFMON.",
              host_setting("perf_event_paranoid", 2));
  return error;
}

/* The kernel lowers the whole machine's limit on samples if a counter's interrupts take too long.
 */
static bool kernel_allows_slow_interrupts(void) {
  enum { SLOW_INTERRUPT_NS = 20000, USUAL_PERCENT = 25, USUAL_RATE = 100000 };
  long percent = host_setting("perf_cpu_time_max_percent", USUAL_PERCENT);
  long rate = host_setting("perf_event_max_sample_rate", USUAL_RATE);
  return percent == 0 || percent == 100 || percent * (10000000 / SLOW_INTERRUPT_NS) >= rate;
}

/* They are with a call chain to walk, or with registers to take from each single PEBS record. */
static bool cycles_would_be_slow(struct mechanism *mechanism,
                                 const struct tare_sampler_options *options) {
  const uint64_t with_registers = TARE_SAMPLE_TAG | TARE_SAMPLE_REGISTERS;
  const uint64_t needs_counter = TARE_SAMPLE_PRECISE | TARE_SAMPLE_MEMORY | TARE_SAMPLE_UNBATCHED;
  if (options->flags & needs_counter ||
      !(options->flags & (TARE_SAMPLE_CALL_CHAIN | with_registers)) ||
      kernel_allows_slow_interrupts())
    return false;
  struct sink unheard = {0};
  bool works = try_name(mechanism, "cycles", options, &unheard) == 0;
  sink_free(&unheard);
  return works && (options->flags & TARE_SAMPLE_CALL_CHAIN || mechanism->kind == TARE_BY_PEBS);
}

static int try_defaults(struct mechanism *mechanism, const struct tare_sampler_options *options,
                        struct sink *sink) {
  if (options->flags & TARE_SAMPLE_MEMORY && try_name(mechanism, "mem-loads", options, sink) == 0)
    return 0;
  if (cycles_would_be_slow(mechanism, options)) {
    sink_note(sink,
              "A timer is sampled, as interrupts for cycles with these fields could make the "
              "kernel lower kernel.perf_event_max_sample_rate. Name cycles to have them even so.");
    return try_name(mechanism, "cpu-clock", options, sink);
  }
  int error = try_name(mechanism, "cycles", options, sink);
  if (!error || options->flags & (TARE_SAMPLE_PRECISE | TARE_SAMPLE_MEMORY)) return error;
  return try_name(mechanism, "cpu-clock", options, sink);
}

static bool takes_period(struct sample_sources sources, uint64_t period) {
  for (struct sample_source *source = sources.items; source < sources.items + sources.count;
       source++) {
    source->attr.freq = 0;
    source->attr.sample_period = period;
    if (source_try_open(source, RATHER_ON_CPU).error == -EINVAL) return false;
  }
  return true;
}

static uint64_t least_period_of(const struct mechanism *mechanism) {
  if (mechanism->kind == TARE_BY_TIMER) return LEAST_TIMER_PERIOD;
  if (mechanism->kind == TARE_BY_IBS) return LEAST_IBS_PERIOD;
  if (!may_be_precise(mechanism->list.events->encodings)) return 1;
  /* x86 silently runs a period of 1 as 2, and some CPUs refuse those below one of the others. */
  static const uint64_t limits[] = {2, 32, 128};
  size_t i = 0;
  while (i + 1 < COUNT_OF(limits) && !takes_period(mechanism->sampled, limits[i])) i++;
  return limits[i];
}

/* A batched record has only the kernel's registers. And x86's counters interrupt by NMI, in which
 * the kernel gives -1 for the user's r15. */
static bool hides_user_state(const struct mechanism *mechanism) {
  if (!(mechanism->flags & TARE_SAMPLE_KERNEL)) return false;
  bool is_by_nmi =
      mechanism->kind == TARE_BY_IBS || may_be_precise(mechanism->list.events->encodings);
  return mechanism->kind == TARE_BY_BATCHED_PEBS ||
         (is_by_nmi && mechanism->flags & TARE_SAMPLE_TAG);
}

static void settle(struct mechanism *mechanism) {
  const struct event *event = mechanism->list.events;
  const struct perf_event_attr *attr = &event->encodings->attr;
  mechanism->flags &= ~(uint64_t)TARE_SAMPLE_KERNEL;
  if (!attr->exclude_kernel) mechanism->flags |= TARE_SAMPLE_KERNEL;
  mechanism->hides_user_state = hides_user_state(mechanism);
  mechanism->least_period = least_period_of(mechanism);
  if (event->encodings->precise_only || kind_at(event->encodings, 0) == TARE_BY_IBS) return;
  mechanism->counted = mechanism->sampled;
  for (size_t i = 0; i < event->encoding_count; i++) {
    struct perf_event_attr *counted = &mechanism->counted.items[i].attr;
    *counted = encoding_attr(&event->encodings[i]);
    counted->precise_ip = counted->pinned = 0;
    counted->sample_period = 0;
  }
}

int mechanism_choose(struct mechanism *mechanism, const struct tare_sampler_options *options,
                     struct sink *sink) {
  *mechanism = (struct mechanism){0};
  if (TAG_REGISTER == 0 &&
      (options->flags & (TARE_SAMPLE_REGISTERS | TARE_SAMPLE_TAG) || options->stack_bytes))
    return fail(-EOPNOTSUPP, "registers are sampled only on x86-64 and arm64.");
  int error = options->event ? try_name(mechanism, options->event, options, sink)
                             : try_defaults(mechanism, options, sink);
  if (!error) settle(mechanism);
  return error;
}

void mechanism_free(struct mechanism *mechanism) {
  if (mechanism->list.names) event_list_free(&mechanism->list);
}

const char *tare_mechanism_name(int mechanism) {
  static const char *const names[] = {"timer", "overflow", "IBS", "PEBS", "batched PEBS"};
  bool is_known = mechanism >= TARE_BY_TIMER && mechanism <= TARE_BY_BATCHED_PEBS;
  return is_known ? names[mechanism - TARE_BY_TIMER] : "unknown";
}
