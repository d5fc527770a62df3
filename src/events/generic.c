#include "events/generic.h"

#include <stdio.h>

enum { SW_CGROUP_SWITCHES = 11 }; /* older headers lack it */

#define HARDWARE(constant) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##constant, "PERF_COUNT_HW_" #constant
#define SOFTWARE(constant) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##constant, "PERF_COUNT_SW_" #constant

static const struct {
  const char *name, *alias;
  uint32_t type, config;
  const char *constant, *description;
} plain_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core cycles, at the clock rate of the moment"},
    {"instructions", "", HARDWARE(INSTRUCTIONS), "Instructions retired"},
    {"cache-references", "", HARDWARE(CACHE_REFERENCES),
     "Cache accesses; the level depends on the CPU"},
    {"cache-misses", "", HARDWARE(CACHE_MISSES), "Cache misses; the level depends on the CPU"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branch instructions"},
    {"branch-misses", "", HARDWARE(BRANCH_MISSES), "Mispredicted branches"},
    {"bus-cycles", "", HARDWARE(BUS_CYCLES), "Cycles of the bus clock"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles in which the front end supplied nothing"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles in which the back end accepted nothing"},
    {"ref-cycles", "", HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal clock rate"},
    {"cpu-clock", "", SOFTWARE(CPU_CLOCK), "Time by the CPU's clock"},
    {"task-clock", "", SOFTWARE(TASK_CLOCK), "Time spent running"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times that a thread was switched out"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU"},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN), "Page faults that needed no I/O"},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that needed I/O"},
    {"alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS),
     "Unaligned accesses that the kernel made good"},
    {"emulation-faults", "", SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated"},
    {"cgroup-switches", "", PERF_TYPE_SOFTWARE, SW_CGROUP_SWITCHES, "PERF_COUNT_SW_CGROUP_SWITCHES",
     "Switches to a thread of another cgroup"},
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

static bool encode_plain(struct span name, const char *separators, struct perf_event_attr *attr) {
  for (size_t i = 0; i < COUNT_OF(plain_events) && name.length; i++) {
    if (!span_spells(name, span_of(plain_events[i].name), separators) &&
        !span_spells(name, span_of(plain_events[i].alias), separators) &&
        !span_is(name, plain_events[i].constant))
      continue;
    attr->type = plain_events[i].type;
    attr->config = plain_events[i].config;
    return true;
  }
  return false;
}

static bool encode_cache(struct span name, const char *separators, struct perf_event_attr *attr) {
  for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
    struct span prefix = span_of(caches[cache][0]);
    if (name.length < prefix.length ||
        !span_spells((struct span){name.text, prefix.length}, prefix, separators))
      continue;
    struct span rest = span_between(name.text + prefix.length, span_end(name));
    for (size_t outcome = 0; outcome < COUNT_OF(outcomes); outcome++) {
      if (!span_spells(rest, span_of(outcomes[outcome][0]), separators)) continue;
      attr->type = PERF_TYPE_HW_CACHE;
      attr->config = cache_config(cache, outcome);
      return true;
    }
  }
  return false;
}

bool generic_encode(struct span name, bool loosely, struct perf_event_attr *attr) {
  const char *separators = loosely ? "-_" : "";
  return encode_plain(name, separators, attr) || encode_cache(name, separators, attr);
}

bool generic_encode_raw(struct span name, struct perf_event_attr *attr) {
  uint64_t config;
  if (!span_skip(&name, "r") || !span_to_integer(name, 16, &config)) return false;
  attr->type = PERF_TYPE_RAW;
  attr->config = config;
  return true;
}

bool generic_event(size_t index, struct generic_event *event) {
  if (index < COUNT_OF(plain_events)) {
    *event = (struct generic_event){.alias = plain_events[index].alias,
                                    .type = plain_events[index].type,
                                    .config = plain_events[index].config};
    snprintf(event->name, sizeof event->name, "%s", plain_events[index].name);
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
