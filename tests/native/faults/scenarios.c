#include "scenarios.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <tare/events.h>
#include <tare/machine.h>
#include <tare/overflow.h>
#include <tare/recording.h>
#include <tare/region.h>
#include <tare/region_file.h>
#include <unistd.h>

#include "injector.h"
#include "known_work.h"
#include "papi_scenarios.h"

enum { PATHS = 24, MOST_VALUES = 16 };

/* Whether a call gave its results. */
static bool gave(struct outcome *outcome, int result) {
  if (result < 0) EXPECT(*tare_last_error());
  if (result < 0) note(outcome->trouble, tare_last_error());
  return result >= 0;
}

static void check_value(struct outcome *outcome, int result, int64_t value, struct range range) {
  if (!gave(outcome, result)) return;
  if (value == TARE_MISSING) {
    EXPECT(result & TARE_SOME_NOT_COUNTED);
    note(outcome->trouble, "a value is not counted");
  } else if (!(result & TARE_SOME_ESTIMATED)) {
    check_exact(outcome, value, range);
  }
}

static void use_set(const struct scenario *scenario, struct outcome *outcome,
                    struct tare_set *set) {
  int64_t values[MOST_VALUES] = {0}, totals[MOST_VALUES] = {0};
  struct tare_detail details[MOST_VALUES];
  if (!gave(outcome, tare_start(set))) return;
  struct range range = work(scenario->events);
  if (scenario->scope == TARE_SCOPE_CPU) range.most = INT32_MAX;
  int result = tare_read(set, values);
  check_value(outcome, result, values[0], range);
  if (!gave(outcome, tare_reset(set))) return;
  work(scenario->events);
  result = tare_accumulate(set, totals);
  check_value(outcome, result, totals[0], range);
  if (result < 0) return;
  work(scenario->events);
  result = tare_stop(set, values);
  check_value(outcome, result, values[0], range);
  result = tare_details(set, details, sizeof *details);
  if (gave(outcome, result)) check_value(outcome, result, details[0].value, range);
  for (int i = 0; result >= 0 && i < tare_event_count(set); i++)
    EXPECT(details[i].status == TARE_EXACT || *details[i].cause);
}

static void count(const struct scenario *scenario, struct outcome *outcome) {
  struct tare_options options = {sizeof options, (uint64_t)scenario->flags, scenario->scope,
                                 scenario->scope == TARE_SCOPE_TASK ? gettid() : 0, NULL};
  struct tare_set *set;
  if (!gave(outcome, tare_open(&set, scenario->events, &options))) {
    EXPECT(!set);
    return;
  }
  EXPECT(tare_event_count(set) > 0);
  use_set(scenario, outcome, set);
  EXPECT(tare_close(set) == 0);
}

static void count_another_process(const struct scenario *scenario, struct outcome *outcome) {
  bool was_armed = injector_arm(false);
  int orders[2];
  if (pipe(orders) < 0) abort();
  pid_t child = fork();
  if (child == 0) {
    char order;
    close(orders[1]);
    if (read(orders[0], &order, 1) == 1) touch_pages();
    _exit(0);
  }
  injector_arm(was_armed);
  struct tare_options options = {sizeof options, 0, scenario->scope, child, NULL};
  struct tare_set *set;
  bool started =
      gave(outcome, tare_open(&set, scenario->events, &options)) && gave(outcome, tare_start(set));
  injector_arm(false);
  if (write(orders[1], "", 1) != 1 || waitpid(child, NULL, 0) != child) abort();
  close(orders[0]);
  close(orders[1]);
  injector_arm(was_armed);
  int64_t value = 0;
  int result = started ? tare_stop(set, &value) : -1;
  check_value(outcome, result, value, (struct range){PAGES, 2 * PAGES - 1});
  tare_close(set);
}

static void on_overflow(const struct tare_overflow *overflow) {
  ++*(volatile int *)overflow->data;
}

static void count_with_overflow(const struct scenario *scenario, struct outcome *outcome) {
  enum { PERIOD = 10 };
  int calls = 0;
  uint64_t period = PERIOD;
  struct tare_overflow_options overflow = {sizeof overflow, &period, 1, on_overflow, &calls};
  struct tare_set *set;
  if (!gave(outcome, tare_open_with_overflow(&set, scenario->events, NULL, &overflow))) return;
  use_set(scenario, outcome, set);
  if (!*outcome->trouble) EXPECT(calls >= 3 * PAGES / PERIOD - 1);
  tare_close(set);
}

/* libpfm4 has only its own architecture's tables. */
#ifdef __aarch64__
#define OTHER_CPU "neoverse-n1"
#define LIBPFM_NAME "arm_n1::INST_RETIRED"
#define LIBPFM_CONFIG 0x08
#else
#define OTHER_CPU "skx"
#define LIBPFM_NAME "INST_RETIRED.ANY_P"
#define LIBPFM_CONFIG 0xc0
#endif

/* An entry that is given must have the encoding that it has on a good day. */
static void describe_names(const struct scenario *scenario, struct outcome *outcome) {
  static const uint64_t configs[] = {LIBPFM_CONFIG, 0x1234, 2};
  struct tare_query query = {.size = sizeof query, .flags = TARE_QUERY_NO_PROBES, .cpu = OTHER_CPU};
  struct tare_catalog *catalog;
  bool was_armed = injector_arm(false); /* a copy of libpfm4 is loaded for another CPU */
  tare_catalog_describe(&catalog, scenario->events, &query);
  tare_catalog_close(catalog);
  injector_arm(was_armed);
  int count = tare_catalog_describe(&catalog, scenario->events, &query);
  if (!gave(outcome, count)) return;
  EXPECT(count == 3);
  for (int i = 0; i < count && i < 3; i++) {
    const struct tare_entry *entry = tare_catalog_entry(catalog, i);
    const struct tare_operand *operand = tare_catalog_operand(catalog, i, 0);
    EXPECT(*entry->name);
    if (entry->error)
      note(outcome->trouble, *entry->cause ? entry->cause : "no cause");
    else
      EXPECT(operand && operand->config == configs[i] && *operand->canonical);
  }
  tare_catalog_close(catalog);
}

static void list_names(const struct scenario *scenario, struct outcome *outcome) {
  struct tare_query query = {
      .size = sizeof query, .kinds = TARE_KIND_SOFTWARE, .pattern = scenario->events};
  struct tare_catalog *catalog;
  int count = tare_catalog_list(&catalog, &query);
  if (gave(outcome, count)) {
    EXPECT(count == 1 && strcmp(tare_catalog_entry(catalog, 0)->name, scenario->events) == 0);
    tare_catalog_close(catalog);
  }
  const struct tare_machine *machine;
  if (gave(outcome, tare_machine_open(&machine))) tare_machine_close(machine);
}

static void check_regions(struct outcome *outcome, const char *path, bool all_marked) {
  struct tare_region_file *file;
  if (!gave(outcome, tare_region_file_open(&file, path))) return;
  const struct tare_region_process *process = tare_region_file_process(file);
  if (all_marked) EXPECT(process->path_count == PATHS + 1 || process->unsaved);
  for (size_t p = 0; p < process->path_count; p++) {
    const struct tare_region_path *found = tare_region_file_path(file, p);
    const struct tare_region_value *value = tare_region_file_value(file, p, 1);
    if (strcmp(found->name, "work") != 0 || !found->calls) continue;
    int flags[] = {0, TARE_SOME_ESTIMATED, TARE_SOME_NOT_COUNTED};
    int64_t calls = (int64_t)found->calls;
    EXPECT(strstr(tare_region_file_column(file, 0, 1)->name, "page-faults"));
    check_value(outcome, flags[value->status], value->raw,
                (struct range){calls * PAGES, (calls + 1) * PAGES - 1});
  }
  tare_region_file_close(file);
}

static void mark_regions(const struct scenario *scenario, struct outcome *outcome) {
  bool was_armed = injector_arm(false), all_marked = true;
  setenv("TARE_EVENTS", scenario->events, 1);
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  injector_arm(was_armed);
  for (int call = 0; call < 2; call++) {
    all_marked &= gave(outcome, tare_region_begin("work"));
    work(scenario->events);
    all_marked &= gave(outcome, tare_region_end("work"));
  }
  char name[600]; /* long enough that the file must grow */
  for (int i = 0; i < PATHS; i++) {
    snprintf(name, sizeof name, "%599d", i);
    all_marked &= gave(outcome, tare_region_begin(name));
    all_marked &= gave(outcome, tare_region_end(name));
  }
  const char *path = tare_region_output_file();
  if (!path) {
    note(outcome->trouble, "there is no file");
    return;
  }
  long heap = injector_heap();
  check_regions(outcome, path, all_marked);
  EXPECT(injector_heap() == heap);
  injector_arm(false);
  struct outcome later = {0};
  struct tare_region_file *file;
  EXPECT(tare_region_file_open(&file, path) == 0);
  tare_region_file_close(file);
  check_regions(&later, path, all_marked);
  if (*later.wrong) note(outcome->wrong, later.wrong);
}

struct record_counts {
  struct tare_writer *writer;
  int64_t samples, marks, notes;
};

static int count_record(const struct tare_record *record, void *context) {
  struct record_counts *counts = context;
  counts->samples += record->type == TARE_RECORD_SAMPLE;
  counts->marks += record->type == TARE_RECORD_BEGIN;
  counts->notes += record->type == TARE_RECORD_NOTE;
  return counts->writer ? tare_writer_add(record, counts->writer) : 0;
}

static void read_recording(struct outcome *outcome, struct record_counts written) {
  struct tare_recording *recording;
  const struct tare_record *record;
  struct record_counts found = {0};
  if (!gave(outcome, tare_recording_open(&recording, "recording"))) return;
  int result;
  while ((result = tare_recording_next(recording, &record)) > 0) count_record(record, &found);
  if (gave(outcome, result)) EXPECT(found.samples == written.samples);
  tare_recording_close(recording);
}

static bool take_samples(struct outcome *outcome, struct tare_sampler *sampler,
                         struct record_counts *counts, struct tare_sample_totals *totals) {
  if (!gave(outcome, tare_sampler_start(sampler))) return false;
  tare_request_begin(1);
  struct range range = work("page-faults");
  tare_request_end();
  if (!gave(outcome, tare_sampler_stop(sampler)) ||
      !gave(outcome, tare_sampler_drain(sampler, count_record, counts)) ||
      !gave(outcome, tare_sampler_totals(sampler, totals)))
    return false;
  EXPECT(counts->samples >= range.least || totals->lost);
  check_value(outcome, totals->events == TARE_MISSING ? TARE_SOME_NOT_COUNTED : 0, totals->events,
              (struct range){range.least, 100 * range.most}); /* starting touches many pages */
  return true;
}

static void record(const struct scenario *scenario, struct outcome *outcome) {
  struct tare_costs costs = {.size = sizeof costs, .alpha = 1000, .event_rate = 1};
  struct tare_sampler_options options = {.size = sizeof options,
                                         .flags = (uint64_t)scenario->flags,
                                         .event = scenario->events,
                                         .period = 1,
                                         .costs = &costs,
                                         .ring_bytes = 1 << 17,
                                         .mark_capacity = 64};
  struct tare_sample_totals totals = {.size = sizeof totals};
  struct tare_sampler *sampler;
  struct record_counts counts = {0};
  if (!gave(outcome, tare_sampler_open(&sampler, &options))) return;
  bool was_armed = injector_arm(false);
  int fd = open("recording", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  injector_arm(was_armed);
  bool whole =
      gave(outcome, tare_writer_open(&counts.writer, fd, NULL, tare_sampler_sampling(sampler))) &&
      take_samples(outcome, sampler, &counts, &totals);
  whole &= gave(outcome, tare_writer_close(counts.writer, whole ? &totals : NULL));
  tare_sampler_close(sampler);
  close(fd);
  if (whole) read_recording(outcome, counts);
}

#define SCENARIO(name, run, events, scope, flags) \
  { #name, run, events, TARE_SCOPE_##scope, flags }
const struct scenario scenarios[] = {
    SCENARIO(Syscalls, count, "page-faults,context-switches", THREAD, 0),
    SCENARIO(SoftwarePath, count, "task-clock,context-switches", THREAD, 0),
    SCENARIO(NoParking, count, "page-faults", THREAD, TARE_NO_PARKING),
    SCENARIO(Formula, count, "both = minor-faults + major-faults", THREAD, 0),
    SCENARIO(InheritScope, count, "page-faults,task-clock", INHERIT, 0),
    SCENARIO(ProcessScope, count, "page-faults,task-clock", PROCESS, 0),
    SCENARIO(TaskScope, count, "page-faults,task-clock", TASK, 0),
    SCENARIO(CpuScope, count, "page-faults,cpu-clock", CPU, 0),
    SCENARIO(AnotherProcess, count_another_process, "page-faults", PROCESS, 0),
    SCENARIO(Overflow, count_with_overflow, "page-faults", THREAD, 0),
    SCENARIO(Hardware, count, "instructions,cycles,task-clock", THREAD, 0),
    SCENARIO(HardwareInTurns, count,
             "instructions,instructions,instructions,instructions,instructions,instructions,"
             "instructions:D,cycles",
             THREAD, 0),
    SCENARIO(Names, describe_names, LIBPFM_NAME ",r1234,page-faults", THREAD, 0),
    SCENARIO(Catalog, list_names, "task-clock", THREAD, 0),
    SCENARIO(Regions, mark_regions, "page-faults,task-clock", THREAD, 0),
    SCENARIO(Recording, record, "page-faults", THREAD, TARE_SAMPLE_MARKS | TARE_SAMPLE_MAPPINGS),
    SCENARIO(PapiSet, papi_count, "page-faults", THREAD, 0),
    SCENARIO(PapiOverflow, papi_count_with_overflow, "page-faults", THREAD, 0),
    SCENARIO(PapiArrays, papi_count_arrays, "page-faults", THREAD, 0),
    SCENARIO(PapiRegions, papi_mark_regions, "page-faults", THREAD, 0),
    SCENARIO(PapiMachine, papi_describe_machine, "", THREAD, 0),
    SCENARIO(PapiLists, papi_list_events, "", THREAD, 0),
    SCENARIO(HardwarePapiSet, papi_count, "instructions", THREAD, 0)};
const size_t scenario_count = sizeof scenarios / sizeof *scenarios;

int scenario_runs_once(const struct scenario *scenario) {
  return scenario->run == mark_regions || scenario->run == papi_mark_regions;
}

int scenario_keeps_refusals(const struct scenario *scenario) {
  return scenario->run == papi_list_events;
}
