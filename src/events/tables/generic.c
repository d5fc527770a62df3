#include "events/tables/generic.h"

#include <stdio.h>

enum { SW_CGROUP_SWITCHES = 11 }; /* older headers lack it */

#define EVENT(name, alias, type, config, constant, description) \
  { SLICE(name), SLICE(alias), SLICE(constant), type, config, description }
#define HARDWARE(name, alias, constant, description)                                           \
  EVENT(name, alias, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##constant, "PERF_COUNT_HW_" #constant, \
        description)
#define SOFTWARE(name, alias, constant, description)                                           \
  EVENT(name, alias, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##constant, "PERF_COUNT_SW_" #constant, \
        description)

static const struct {
  struct slice name, alias, constant;
  uint32_t type, config;
  const char *description;
} plain_events[] = {
    HARDWARE("cycles", "cpu-cycles", CPU_CYCLES, "Core cycles, at the clock rate of the moment"),
    HARDWARE("instructions", "", INSTRUCTIONS, "Instructions retired"),
    HARDWARE("cache-references", "", CACHE_REFERENCES,
             "Cache accesses; the level depends on the CPU"),
    HARDWARE("cache-misses", "", CACHE_MISSES, "Cache misses; the level depends on the CPU"),
    HARDWARE("branches", "branch-instructions", BRANCH_INSTRUCTIONS, "Branch instructions"),
    HARDWARE("branch-misses", "", BRANCH_MISSES, "Mispredicted branches"),
    HARDWARE("bus-cycles", "", BUS_CYCLES, "Cycles of the bus clock"),
    HARDWARE("stalled-cycles-frontend", "idle-cycles-frontend", STALLED_CYCLES_FRONTEND,
             "Cycles in which the front end supplied nothing"),
    HARDWARE("stalled-cycles-backend", "idle-cycles-backend", STALLED_CYCLES_BACKEND,
             "Cycles in which the back end accepted nothing"),
    HARDWARE("ref-cycles", "", REF_CPU_CYCLES, "Cycles at the nominal clock rate"),
    SOFTWARE("cpu-clock", "", CPU_CLOCK, "Time by the CPU's clock"),
    SOFTWARE("task-clock", "", TASK_CLOCK, "Time spent running"),
    SOFTWARE("page-faults", "faults", PAGE_FAULTS, "Page faults"),
    SOFTWARE("context-switches", "cs", CONTEXT_SWITCHES, "Times that a thread was switched out"),
    SOFTWARE("cpu-migrations", "migrations", CPU_MIGRATIONS, "Moves to another CPU"),
    SOFTWARE("minor-faults", "", PAGE_FAULTS_MIN, "Page faults that needed no I/O"),
    SOFTWARE("major-faults", "", PAGE_FAULTS_MAJ, "Page faults that needed I/O"),
    SOFTWARE("alignment-faults", "", ALIGNMENT_FAULTS,
             "Unaligned accesses that the kernel made good"),
    SOFTWARE("emulation-faults", "", EMULATION_FAULTS, "Instructions that the kernel emulated"),
    EVENT("cgroup-switches", "", PERF_TYPE_SOFTWARE, SW_CGROUP_SWITCHES,
          "PERF_COUNT_SW_CGROUP_SWITCHES", "Switches to a thread of another cgroup"),
};

/* Names and descriptions, in the order of the kernel's numbers. */
static const char *const caches[][2] = {{"L1-dcache", "Level 1 data cache"},
                                        {"L1-icache", "Level 1 instruction cache"},
                                        {"LLC", "Last-level cache"},
                                        {"dTLB", "Data TLB"},
                                        {"iTLB", "Instruction TLB"},
                                        {"branch", "Branch predictor"},
                                        {"node", "Local memory"}};
/* Each operation has its accesses, then its misses. */
static const char *const outcomes[][2] = {
    {"-loads", "loads"},           {"-load-misses", "load misses"},
    {"-stores", "stores"},         {"-store-misses", "store misses"},
    {"-prefetches", "prefetches"}, {"-prefetch-misses", "prefetch misses"}};

static uint32_t cache_config(size_t cache, size_t outcome) {
  return (uint32_t)(cache | outcome / 2 << 8 | outcome % 2 << 16);
}

static bool encode_plain(struct slice name, const char *separators, struct perf_event_attr *attr) {
  for (size_t i = 0; i < COUNT_OF(plain_events) && name.length; i++) {
    if (!slice_spells(name, plain_events[i].name, separators) &&
        !slice_spells(name, plain_events[i].alias, separators) &&
        !slice_equals(name, plain_events[i].constant))
      continue;
    attr->type = plain_events[i].type;
    attr->config = plain_events[i].config;
    return true;
  }
  return false;
}

static bool encode_cache(struct slice name, const char *separators, struct perf_event_attr *attr) {
  for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
    struct slice prefix = slice_of(caches[cache][0]);
    if (name.length < prefix.length ||
        !slice_spells((struct slice){name.text, prefix.length}, prefix, separators))
      continue;
    struct slice rest = slice_between(name.text + prefix.length, slice_end(name));
    for (size_t outcome = 0; outcome < COUNT_OF(outcomes); outcome++) {
      if (!slice_spells(rest, slice_of(outcomes[outcome][0]), separators)) continue;
      attr->type = PERF_TYPE_HW_CACHE;
      attr->config = cache_config(cache, outcome);
      return true;
    }
  }
  return false;
}

/* perf's other words for each cache, operation and result, in the order of the kernel's numbers. */
static const char *const cache_words[] = {"L1-dcache,l1-d,l1d,L1-data",
                                          "L1-icache,l1-i,l1i,L1-instruction",
                                          "LLC,L2",
                                          "dTLB,d-tlb,Data-TLB",
                                          "iTLB,i-tlb,Instruction-TLB",
                                          "branch,branches,bpu,btb,bpc",
                                          "node"};
static const char *const operation_words[] = {
    "load,loads,read", "store,stores,write",
    "prefetch,prefetches,speculative-read,speculative-load"};
static const char *const result_words[] = {"refs,Reference,ops,access", "misses,miss"};

/* Takes a word from the front, with any hyphen after it. Returns its row, or -1. */
static int take_word(struct slice *rest, const char *const *rows, size_t count) {
  for (size_t row = 0; row < count; row++) {
    for (struct slice words = slice_of(rows[row]); words.length;) {
      struct slice word = slice_take(&words, ',');
      bool has_more = rest->length > word.length + 1 && rest->text[word.length] == '-';
      if ((rest->length != word.length && !has_more) ||
          !slice_equals((struct slice){rest->text, word.length}, word))
        continue;
      *rest = slice_between(rest->text + word.length + has_more, slice_end(*rest));
      return (int)row;
    }
  }
  return -1;
}

/* A cache, and then an operation and a result in either order. They default to loads, all of them.
 */
static bool encode_cache_words(struct slice name, bool loosely, struct perf_event_attr *attr) {
  /* A lone word may be a name of a preset file's, and L1D is one of libpfm4's. */
  if (!slice_find(name, '-') && (!loosely || (name.length == 3 && !memcmp(name.text, "L1", 2))))
    return false;
  int cache = take_word(&name, cache_words, COUNT_OF(cache_words));
  if (cache < 0) return false;
  int operation = take_word(&name, operation_words, COUNT_OF(operation_words));
  int result = take_word(&name, result_words, COUNT_OF(result_words));
  if (operation < 0) operation = take_word(&name, operation_words, COUNT_OF(operation_words));
  if (name.length) return false;
  attr->type = PERF_TYPE_HW_CACHE;
  attr->config =
      cache_config((size_t)cache, (operation > 0 ? 2 * (size_t)operation : 0) + (result > 0));
  return true;
}

/* These two never count, so they are not listed. */
static bool encode_placeholder(struct slice name, struct perf_event_attr *attr) {
  bool is_dummy = slice_is(name, "dummy");
  if (!is_dummy && !slice_is(name, "bpf-output")) return false;
  attr->type = PERF_TYPE_SOFTWARE;
  attr->config = is_dummy ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_BPF_OUTPUT;
  return true;
}

bool generic_encode(struct slice name, bool loosely, struct perf_event_attr *attr) {
  const char *separators = loosely ? "-_" : "";
  return encode_plain(name, separators, attr) || encode_cache(name, separators, attr) ||
         encode_cache_words(name, loosely, attr) || (loosely && encode_placeholder(name, attr));
}

bool generic_encode_raw(struct slice name, struct perf_event_attr *attr) {
  uint64_t config;
  if (!slice_skip(&name, "r") || !slice_to_integer(name, 16, &config)) return false;
  attr->type = PERF_TYPE_RAW;
  attr->config = config;
  return true;
}

bool generic_event(size_t index, struct generic_event *event) {
  if (index < COUNT_OF(plain_events)) {
    *event = (struct generic_event){.alias = plain_events[index].alias.text,
                                    .type = plain_events[index].type,
                                    .config = plain_events[index].config};
    snprintf(event->name, sizeof event->name, "%s", plain_events[index].name.text);
    snprintf(event->description, sizeof event->description, "%s", plain_events[index].description);
    return true;
  }
  index -= COUNT_OF(plain_events);
  size_t cache = index / COUNT_OF(outcomes), outcome = index % COUNT_OF(outcomes);
  if (cache >= COUNT_OF(caches)) return false;
  *event = (struct generic_event){
      .alias = "", .type = PERF_TYPE_HW_CACHE, .config = cache_config(cache, outcome)};
  snprintf(event->name, sizeof event->name, "%s%s", caches[cache][0], outcomes[outcome][0]);
  snprintf(event->description, sizeof event->description, "%s %s", caches[cache][1],
           outcomes[outcome][1]);
  return true;
}

bool generic_event_of(const struct perf_event_attr *attr, struct generic_event *event) {
  if (!generic_is_hardware(attr) && attr->type != PERF_TYPE_SOFTWARE) return false;
  uint64_t config = generic_is_hardware(attr) ? attr->config & UINT32_MAX : attr->config;
  if (attr->config1 || attr->config2) return false;
  for (size_t i = 0; i < COUNT_OF(plain_events); i++)
    if (plain_events[i].type == attr->type && plain_events[i].config == config)
      return generic_event(i, event);
  for (size_t i = 0; i < COUNT_OF(caches) * COUNT_OF(outcomes); i++)
    if (attr->type == PERF_TYPE_HW_CACHE &&
        cache_config(i / COUNT_OF(outcomes), i % COUNT_OF(outcomes)) == config)
      return generic_event(COUNT_OF(plain_events) + i, event);
  return false;
}

bool generic_is_clock(const struct perf_event_attr *attr) {
  return attr->type == PERF_TYPE_SOFTWARE &&
         (attr->config == PERF_COUNT_SW_TASK_CLOCK || attr->config == PERF_COUNT_SW_CPU_CLOCK);
}

bool generic_is_switch(const struct perf_event_attr *attr) {
  return attr->type == PERF_TYPE_SOFTWARE &&
         (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
          attr->config == PERF_COUNT_SW_CPU_MIGRATIONS || attr->config == SW_CGROUP_SWITCHES);
}
