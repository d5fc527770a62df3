#include "sampling/streams.h"

#include <errno.h>
#include <stdio.h>

#include "kernel/host.h"
#include "kernel/idle_probe.h"
#include "kernel/syscalls.h"
#include "sampling/budget/control.h"
#include "sampling/layout.h"
#include "support/error.h"

#define TOTAL_SHARE 0.1
#define SWITCH_SHARE 0.3
#define WAIT_SHARE 0.01 /* they go before any other evidence does */

enum { OPEN_ATTEMPTS = 3, WAIT_RING_BYTES = 1 << 20 };

/* These come in storms, which whole stacks would make costly, and whose rings they would overrun.
 */
enum { WAIT_STACK_BYTES = 8 << 10, FAULT_STACK_BYTES = 2 << 10 };

/* ---- Which there are ---- */

static struct sample_sources software_source(const struct mechanism *mechanism, uint64_t config) {
  struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                 .config = config,
                                 .exclude_kernel = !(mechanism->flags & TARE_SAMPLE_KERNEL),
                                 .exclude_hv = 1};
  layout_set_clock(&attr, !mechanism->uses_scheduler_clock);
  return (struct sample_sources){.items = {{.attr = attr}}, .count = 1};
}

static struct sample_sources record_source(const struct mechanism *mechanism) {
  struct sample_sources sources = software_source(mechanism, PERF_COUNT_SW_DUMMY);
  sources.items[0].attr.sample_type = BASIC_FIELDS;
  sources.items[0].attr.sample_id_all = 1;
  return sources;
}

static uint32_t most_frames(const struct perf_event_attr *attr) {
  long most = attr->sample_type & PERF_SAMPLE_CALLCHAIN
                  ? host_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH)
                  : MAX_WORDS;
  return (uint32_t)(most < MAX_WORDS ? most : MAX_WORDS);
}

static uint64_t stack_up_to(const struct mechanism *mechanism, uint64_t most) {
  return mechanism->stack_bytes < most ? mechanism->stack_bytes : most;
}

static struct stream *add(struct streams *streams, enum cost_part role, const char *event,
                          struct sample_sources sources, double share) {
  struct stream *stream = &streams->items[streams->count];
  const struct perf_event_attr *attr = &sources.items[0].attr;
  *stream = (struct stream){.described = {.size = sizeof stream->described,
                                          .event = event,
                                          .type = attr->type,
                                          .config = attr->config,
                                          .sample_type = attr->sample_type,
                                          .share = share,
                                          .role = TARE_ROLE_SAMPLES + (int)role,
                                          .on_cpus = streams->on_cpus && role != PART_TOTAL},
                            .role = role,
                            .sources = sources,
                            .layout = {.stream = (uint32_t)streams->count,
                                       .most_frames = most_frames(attr),
                                       .fields = attr->sample_type,
                                       .user_registers = attr->sample_regs_user,
                                       .interrupt_registers = attr->sample_regs_intr}};
  streams->described[streams->count++] = &stream->described;
  return stream;
}

static void add_sampled(struct streams *streams, const struct mechanism *mechanism) {
  struct stream *samples = add(streams, PART_SAMPLES, mechanism->name, mechanism->sampled, 1);
  samples->layout.sample_kind = TARE_RECORD_SAMPLE;
  samples->layout.flags = mechanism->flags;
  if (!(mechanism->flags & TARE_SAMPLE_FAULTS)) return;
  struct sample_sources sources = software_source(mechanism, PERF_COUNT_SW_PAGE_FAULTS);
  layout_apply(&sources.items[0].attr, mechanism->flags | TARE_SAMPLE_MEMORY, false);
  layout_add_stack(&sources.items[0].attr, stack_up_to(mechanism, FAULT_STACK_BYTES));
  struct stream *faults = add(streams, PART_FAULTS, "page-faults", sources, FAULT_CEILING);
  faults->layout.sample_kind = TARE_RECORD_FAULT;
  faults->layout.flags = mechanism->flags;
}

static void add_user_state(struct streams *streams, const struct mechanism *mechanism) {
  struct sample_sources sources = software_source(mechanism, PERF_COUNT_SW_CPU_CLOCK);
  uint64_t flags = mechanism->flags & TARE_SAMPLE_TAG;
  layout_apply(&sources.items[0].attr, flags, false);
  struct stream *stream = add(streams, PART_USER_STATE, "cpu-clock", sources, 1);
  stream->layout.sample_kind = TARE_RECORD_USER_STATE;
  stream->layout.flags = flags;
}

/* The kernel swaps the inherited events of two threads when it switches between them. One that ends
 * then takes the other's probes out. From Linux 6.12, a sample that reads its event prevents that.
 */
static bool can_keep_events_unswapped(const struct mechanism *mechanism) {
  struct sample_source source = record_source(mechanism).items[0];
  source.attr.inherit = 1;
  source.attr.sample_type |= PERF_SAMPLE_READ;
  return source_try_open(&source, ON_THREAD).error == 0;
}

static void add_probe(struct streams *streams, const struct mechanism *mechanism,
                      const struct tare_probes *probes, bool is_begin, bool on_cpus) {
  struct sample_sources sources =
      software_source(mechanism, is_begin ? probes->begin_id : probes->end_id);
  struct perf_event_attr *attr = &sources.items[0].attr;
  attr->type = PERF_TYPE_TRACEPOINT;
  attr->exclude_kernel = 0;
  attr->sample_type = BASIC_FIELDS | PERF_SAMPLE_IP |
                      (is_begin && probes->kind ? PERF_SAMPLE_RAW : 0) |
                      (is_begin || on_cpus ? 0 : PERF_SAMPLE_READ) |
                      (probes->same_frame ? PERF_SAMPLE_REGS_USER : 0);
  attr->sample_regs_user = probes->same_frame ? SP_REGISTER : 0;
  attr->sample_id_all = 1;
  struct stream *stream = add(streams, is_begin ? PART_BEGINS : PART_ENDS, "uprobe", sources, 1);
  stream->described.on_cpus = on_cpus;
  stream->layout.sample_kind = is_begin ? TARE_RECORD_BEGIN : TARE_RECORD_END;
  stream->layout.flags = TARE_SAMPLE_REGISTERS;
}

/* Other programs must not pay for stacks, as they would on a whole CPU. */
static void add_for_waits(struct streams *streams, enum cost_part role,
                          struct sample_sources sources) {
  bool is_waker = role == PART_WAKERS;
  bool has_stack = sources.items[0].attr.sample_type & PERF_SAMPLE_CALLCHAIN;
  struct stream *stream =
      add(streams, role, is_waker ? WAKE_TRACE_NAME : "context-switches", sources, WAIT_SHARE);
  stream->described.on_cpus = streams->is_for_machine || !has_stack;
  stream->layout.sample_kind = is_waker ? TARE_RECORD_WAKER_STACK : TARE_RECORD_WAIT_STACK;
}

/* The program's threads give their stacks as they block and as they wake others. A bare event on
 * each CPU tells of the wakers that are other programs or interrupts. */
static void add_waits(struct streams *streams, const struct mechanism *mechanism) {
  struct sample_sources sources = software_source(mechanism, PERF_COUNT_SW_CONTEXT_SWITCHES);
  struct perf_event_attr *attr = &sources.items[0].attr;
  layout_apply(attr, TARE_SAMPLE_CALL_CHAIN, false);
  layout_add_stack(attr, stack_up_to(mechanism, WAIT_STACK_BYTES));
  add_for_waits(streams, PART_WAITS, sources);
  if (!wake_trace_find(&streams->wake_trace)) return;
  attr->type = PERF_TYPE_TRACEPOINT;
  attr->config = streams->wake_trace.id;
  attr->sample_type |= PERF_SAMPLE_RAW;
  add_for_waits(streams, PART_WAKERS, sources);
  attr->sample_type = BASIC_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_RAW;
  attr->sample_regs_user = attr->sample_stack_user = 0;
  if (!streams->is_for_machine) add_for_waits(streams, PART_WAKERS, sources);
}

/* Mappings of data cost the program too, so they are asked for in order to be charged. */
static struct stream *add_tasks(struct streams *streams, const struct mechanism *mechanism) {
  struct sample_sources sources = record_source(mechanism);
  struct perf_event_attr *attr = &sources.items[0].attr;
  attr->task = attr->comm = attr->comm_exec = 1;
  attr->mmap = attr->mmap2 = attr->mmap_data = attr->build_id =
      (mechanism->flags & TARE_SAMPLE_MAPPINGS) != 0;
  return add(streams, PART_TASKS, "dummy", sources, 1);
}

/* Switches cost the program whether or not they are wanted, so they are seen either way. */
static void add_switches(struct streams *streams, const struct mechanism *mechanism,
                         struct stream *tasks) {
  bool are_wanted = mechanism->flags & TARE_SAMPLE_SWITCHES;
  struct sample_sources sources = record_source(mechanism);
  struct perf_event_attr *attr = &sources.items[0].attr;
  attr->context_switch = 1;
  if (!streams->on_cpus && are_wanted) {
    /* One event fewer for each thread to inherit and to switch. */
    tasks->sources.items[0].attr.context_switch = 1;
    sources.count = 0;
  } else if (!streams->on_cpus) {
    attr->sample_type = attr->sample_id_all = 0;
  }
  add(streams, PART_SWITCHES, "dummy", sources,
      !are_wanted        ? 0
      : streams->on_cpus ? SWITCH_SHARE
                         : 1);
}

struct setting streams_choose(struct streams *streams, const struct mechanism *mechanism,
                              const struct tare_probes *probes, bool is_for_one_thread) {
  add_sampled(streams, mechanism);
  if (mechanism->hides_user_state &&
      (probes || mechanism->flags & (TARE_SAMPLE_TAG | TARE_SAMPLE_MARKS)))
    add_user_state(streams, mechanism);
  if (probes) {
    bool on_cpus = streams->is_for_machine || !can_keep_events_unswapped(mechanism);
    add_probe(streams, mechanism, probes, true, on_cpus);
    add_probe(streams, mechanism, probes, false, on_cpus);
  }
  if (mechanism->flags & TARE_SAMPLE_WAITS && mechanism->flags & TARE_SAMPLE_KERNEL)
    add_waits(streams, mechanism);
  struct stream *tasks = add_tasks(streams, mechanism);
  if (!is_for_one_thread || mechanism->flags & TARE_SAMPLE_SWITCHES)
    add_switches(streams, mechanism, tasks);
  double total_share = streams->on_cpus ? TOTAL_SHARE : 1;
  if (mechanism->counted.count)
    add(streams, PART_TOTAL, mechanism->name, mechanism->counted, total_share);
  else
    add(streams, PART_TOTAL, "task-clock", software_source(mechanism, PERF_COUNT_SW_TASK_CLOCK),
        total_share);
  struct setting all = {0};
  for (size_t i = 0; i < streams->count; i++) all.periods[streams->items[i].role] = 1;
  return all;
}

struct stream *streams_find(struct streams *streams, enum cost_part role) {
  for (size_t i = 0; i < streams->count; i++)
    if (streams->items[i].role == role) return &streams->items[i];
  return NULL;
}

uint64_t streams_open_bits(const struct streams *streams) {
  uint64_t bits = 0;
  for (size_t i = 0; i < streams->count; i++) {
    const struct stream *stream = &streams->items[i];
    bool is_given = stream->described.share > 0;
    bits |= (uint64_t)(is_given && streams->setting.periods[stream->role]) << i;
  }
  return bits;
}

const struct record_layout *streams_layout_of(const struct streams *streams, uint64_t event_id) {
  static const struct record_layout unknown = {.fields = BASIC_FIELDS};
  for (const struct stream *stream = streams->items; stream < streams->items + streams->count;
       stream++) {
    if (!stream->layout.sample_kind) break;
    if (opening_has_id(&stream->current, event_id)) return &stream->current.layout;
    if (opening_has_id(&stream->retired, event_id)) return &stream->retired.layout;
  }
  return &unknown;
}

/* ---- Changing them ---- */

static bool is_changed(const struct streams *streams, const struct stream *stream,
                       struct stream_change change) {
  return change.renews_all ||
         change.setting.periods[stream->role] != streams->setting.periods[stream->role];
}

static bool is_to_open(const struct streams *streams, const struct stream *stream,
                       struct stream_change change) {
  return is_changed(streams, stream, change) && change.setting.periods[stream->role] &&
         stream->sources.count;
}

static int open_next(struct stream *stream, uint64_t period, struct opening_place place) {
  struct sample_sources sources = stream->sources;
  for (size_t i = 0; i < sources.count && stream->layout.sample_kind; i++)
    sources.items[i].attr.sample_period = period;
  if (stream->role == PART_TOTAL) place.rings = NULL;
  opening_close(&stream->next);
  int error = opening_open(&stream->next, &sources, place, stream->described.event);
  stream->next.layout = stream->layout;
  stream->next.layout.read_words = stream->next.counts_losses ? 4 : 3;
  stream->next.layout.period =
      stream->role == PART_SAMPLES || stream->role == PART_FAULTS ? period : 0;
  return error;
}

static int open_next_for_waits(struct streams *streams, struct stream *stream, uint64_t period,
                               struct opening_place place) {
  struct rings *rings = &streams->wait_rings;
  int error = 0;
  if (!rings->count) {
    *rings = streams->rings;
    rings->items = NULL, rings->count = 0;
    rings->bytes = WAIT_RING_BYTES, rings->watermark = 0;
    error = rings_open(rings);
    if (error) rings_close(rings);
  }
  place.rings = rings;
  if (!error) error = open_next(stream, period, place);
  if (!error || error == -ESRCH) return error;
  /* Wakers take a further right, which most users are known to lack. */
  if (stream->role == PART_WAITS || (error != -EPERM && error != -EACCES))
    snprintf(streams->wait_refusal, sizeof streams->wait_refusal, "%s", tare_last_error());
  stream->sources.count = 0;
  stream->described.share = 0;
  return 0;
}

static int open_next_if_due(struct streams *streams, struct stream *stream,
                            struct opening_place place, struct stream_change change) {
  if (!is_to_open(streams, stream, change) || stream->described.on_cpus != !place.threads) return 0;
  uint64_t period = change.setting.periods[stream->role];
  return is_about_waits(stream->role) ? open_next_for_waits(streams, stream, period, place)
                                      : open_next(stream, period, place);
}

/* On `threads`, or with NULL those that go on CPUs. Probes come last, as the program pays for them
 * from their opening, and the others may have to wait for the kernel. */
static int open_all_next(struct streams *streams, const struct targets *threads,
                         struct stream_change change) {
  struct opening_place place = {threads, &streams->rings, change.inherit, change.on_exec,
                                !change.is_first};
  struct stream *end = streams->items + streams->count;
  int error = 0;
  for (struct stream *stream = streams->items; stream < end && !error; stream++)
    if (!is_probe(stream->role)) error = open_next_if_due(streams, stream, place, change);
  for (struct stream *stream = streams->items; stream < end && !error; stream++)
    if (is_probe(stream->role)) error = open_next_if_due(streams, stream, place, change);
  return error;
}

static int find_new_threads(struct family *family, struct targets *known, struct targets *fresh) {
  struct targets now = {0};
  int error = family_threads(family, &now);
  fresh->count = 0;
  for (size_t i = 0; i < now.count && !error; i++)
    if (!targets_contain(known, now.items[i])) error = targets_add(fresh, now.items[i]);
  targets_free(known);
  *known = now;
  return error;
}

/* A thread that begins meanwhile may or may not have inherited the events. */
static int open_on_threads(struct streams *streams, struct family *family,
                           struct stream_change change) {
  bool is_needed = false;
  for (size_t i = 0; i < streams->count; i++)
    is_needed |=
        is_to_open(streams, &streams->items[i], change) && !streams->items[i].described.on_cpus;
  if (!is_needed) return 0;
  struct targets threads = {0};
  int error = family_threads(family, &threads);
  for (int left = change.is_first ? OPEN_ATTEMPTS : 1; left > 0 && !error; left--) {
    error = threads.count ? open_all_next(streams, &threads, change)
                          : fail(-ESRCH, "the program has ended.");
    if (!error) error = find_new_threads(family, &threads, &streams->late_threads);
    if (!streams->late_threads.count) break;
  }
  targets_free(&threads);
  return error;
}

/* Closing the last event on a probe blocks for a long time, while the program still pays for the
 * other probe. So the recorder opens an idle event of its own on each. That puts the blocking off
 * until both probes are out of the program. */
static void hold_probes(struct streams *streams) {
  struct targets self = {.items = &(struct target){0, -1}, .count = 1};
  const struct stream *begins = streams_find(streams, PART_BEGINS);
  if (!begins || !begins->current.count) return;
  streams->idle_probe = idle_probe_open();
  for (struct stream *stream = streams->items; stream < streams->items + streams->count; stream++)
    if (is_probe(stream->role))
      opening_open(&stream->holder, &stream->sources, (struct opening_place){.threads = &self},
                   stream->described.event);
}

int streams_prepare(struct streams *streams, struct family *family, struct stream_change change) {
  bool needs_rings = !streams->rings.count && change.setting.periods[PART_SAMPLES];
  int error = needs_rings ? rings_open(&streams->rings) : 0;
  if (!error) error = open_all_next(streams, NULL, change);
  if (!error) error = open_on_threads(streams, family, change);
  for (size_t i = 0; i < streams->count && error; i++) opening_close(&streams->items[i].next);
  if (!error && !change.setting.periods[PART_BEGINS]) hold_probes(streams);
  if (error && needs_rings) rings_close(&streams->rings);
  if (error && !streams->setting.periods[PART_WAITS]) rings_close(&streams->wait_rings);
  return error;
}

static struct opening_counts sum_of(struct opening_counts a, struct opening_counts b) {
  return (struct opening_counts){
      a.value + b.value, a.enabled_ns + b.enabled_ns,    a.running_ns + b.running_ns,
      a.lost + b.lost,   a.was_evicted || b.was_evicted, a.is_partial || b.is_partial};
}

struct opening_counts stream_read(const struct stream *stream) {
  return sum_of(stream->closed, opening_read(&stream->current));
}

static void retire(struct stream *stream) {
  if (stream->current.count) {
    stream->closed = stream_read(stream);
    opening_close(&stream->current);
    stream->retired = stream->current;
  }
  stream->current = stream->next;
  stream->next = (struct opening){0};
}

static void close_held_probes(struct streams *streams) {
  for (size_t i = 0; i < streams->count; i++)
    if (streams->items[i].holder.count) retire(&streams->items[i]);
  for (size_t i = 0; i < streams->count; i++) opening_close(&streams->items[i].holder);
  if (streams->idle_probe > 0) sys_perf_close(streams->idle_probe);
  streams->idle_probe = 0;
}

int streams_commit(struct streams *streams, struct stream_change change) {
  int error = 0;
  /* Samples start last, so that each has the records that explain it. */
  for (struct stream *stream = streams->items + streams->count; stream-- > streams->items;) {
    bool starts_itself = change.on_exec && !stream->described.on_cpus;
    if (!is_changed(streams, stream, change) || starts_itself) continue;
    int result = opening_hand_over(&stream->current, &stream->next);
    if (result) error = result;
  }
  close_held_probes(streams);
  for (size_t i = 0; i < streams->count; i++)
    if (is_changed(streams, &streams->items[i], change)) retire(&streams->items[i]);
  streams->setting = change.setting;
  if (!change.setting.periods[PART_WAITS]) rings_close(&streams->wait_rings);
  return error;
}

int streams_disable(const struct streams *streams) {
  int error = 0;
  for (size_t i = 0; i < streams->count; i++) {
    int result = opening_hand_over(&streams->items[i].current, NULL);
    if (result) error = result;
  }
  return error;
}

void streams_take_probes_out(struct streams *streams) {
  hold_probes(streams);
  close_held_probes(streams);
}

void streams_free(struct streams *streams, bool is_owner) {
  for (size_t i = 0; i < streams->count; i++) {
    opening_close(&streams->items[i].current);
    opening_close(&streams->items[i].next);
  }
  streams->wait_rings.epoll = -1; /* it is the main rings' */
  rings_free(&streams->wait_rings, is_owner);
  rings_free(&streams->rings, is_owner);
  targets_free(&streams->late_threads);
}
