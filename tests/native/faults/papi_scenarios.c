#include "papi_scenarios.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "injector.h"
#include "known_work.h"
#include "support/first_stderr.h"

static bool succeeded(struct outcome *outcome, int result) {
  if (result >= 0) return true;
  EXPECT(PAPI_strerror(result));
  note(outcome->trouble, PAPI_strerror(result));
  return false;
}

#define OK(call) succeeded(outcome, call)

static void use_set(const struct scenario *scenario, struct outcome *outcome, int set) {
  long long values[2] = {0}, totals[2] = {0};
  if (!OK(PAPI_start(set))) return;
  struct range range = work(scenario->events);
  if (OK(PAPI_read(set, values))) check_exact(outcome, values[0], range);
  if (!OK(PAPI_reset(set))) return;
  work(scenario->events);
  if (!OK(PAPI_accum(set, totals))) return;
  check_exact(outcome, totals[0], range);
  work(scenario->events);
  if (OK(PAPI_stop(set, values))) check_exact(outcome, values[0], range);
}

static bool make_set(const struct scenario *scenario, struct outcome *outcome, int *set) {
  *set = PAPI_NULL;
  return OK(PAPI_library_init(PAPI_VER_CURRENT)) && OK(PAPI_create_eventset(set)) &&
         OK(PAPI_add_named_event(*set, scenario->events));
}

/* PAPI_DOM_ALL may leave out kernel mode only for a user who may not count it. */
static void check_widest_domain(struct outcome *outcome) {
  PAPI_option_t option = {0};
  if (!OK(PAPI_set_domain(PAPI_DOM_ALL))) return;
  int domain = PAPI_get_opt(PAPI_DEFDOM, &option);
  bool was_armed = injector_arm(false);
  PAPI_set_domain(PAPI_DOM_ALL);
  if (!injector_refuses()) EXPECT(domain == PAPI_get_opt(PAPI_DEFDOM, &option));
  injector_arm(was_armed);
}

void papi_count(const struct scenario *scenario, struct outcome *outcome) {
  int set;
  if (make_set(scenario, outcome, &set)) {
    bool has_both = OK(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
    EXPECT(PAPI_num_events(set) == 1 + has_both);
    use_set(scenario, outcome, set);
    check_widest_domain(outcome);
  }
  PAPI_shutdown();
}

static volatile int overflows;

static void on_overflow(int set, void *address, long long vector, void *context) {
  (void)set, (void)address, (void)context;
  overflows = overflows + (vector == 1);
}

void papi_count_with_overflow(const struct scenario *scenario, struct outcome *outcome) {
  enum { PERIOD = 10 };
  int set, code;
  overflows = 0;
  if (make_set(scenario, outcome, &set) && OK(PAPI_event_name_to_code(scenario->events, &code)) &&
      OK(PAPI_overflow(set, code, PERIOD, 0, on_overflow))) {
    use_set(scenario, outcome, set);
    if (!*outcome->trouble) EXPECT(overflows >= 3 * PAGES / PERIOD - 1);
  }
  PAPI_shutdown();
}

void papi_count_arrays(const struct scenario *scenario, struct outcome *outcome) {
  int code;
  long long value = 0;
  if (OK(PAPI_library_init(PAPI_VER_CURRENT)) &&
      OK(PAPI_event_name_to_code(scenario->events, &code)) && OK(PAPI_start_counters(&code, 1))) {
    struct range range = work(scenario->events);
    if (OK(PAPI_stop_counters(&value, 1))) check_exact(outcome, value, range);
  }
  PAPI_shutdown();
}

/* As exit() would, which the test cannot wait for. */
static void run_libpapi_destructors(void) {
  Dl_info place;
  struct link_map *library;
  if (!dladdr1(PAPI_strerror(PAPI_OK), &place, (void **)&library, RTLD_DL_LINKMAP)) abort();
  void (**destructors)(void) = NULL;
  size_t count = 0;
  for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_FINI_ARRAY)
      destructors = (void (**)(void))(library->l_addr + entry->d_un.d_ptr);
    if (entry->d_tag == DT_FINI_ARRAYSZ) count = entry->d_un.d_val / sizeof *destructors;
  }
  while (destructors && count) destructors[--count]();
}

static void read_text(const char *path, char *text, size_t size) {
  int fd = open(path, O_RDONLY);
  ssize_t length = read(fd, text, size - 1);
  text[length > 0 ? length : 0] = '\0';
  close(fd);
}

/* The JSON is whole and right, or else the library has said what went wrong. */
static void check_output(struct outcome *outcome, struct range range) {
  char text[16384];
  read_text(first_stderr_path, text, sizeof text);
  if (*text) note(outcome->trouble, text);
  glob_t found;
  if (glob("output/papi_hl_output/*", 0, NULL, &found) != 0) {
    EXPECT(*outcome->trouble);
    return;
  }
  read_text(found.gl_pathv[0], text, sizeof text);
  globfree(&found);
  /* A file that could not be written stays only if it cannot be removed either. */
  bool is_whole = strlen(text) > 3 && strcmp(text + strlen(text) - 3, "\n}\n") == 0;
  EXPECT(is_whole || (injector_refuses() && strstr(outcome->trouble, "cannot write")));
  const char *region = strstr(text, "\"region_count\"");
  const char *value = region ? strstr(region, "\"page-faults\":\"") : NULL;
  long long count = value ? strtoll(strchr(value, ':') + 2, NULL, 10) : LLONG_MIN;
  if (count == LLONG_MIN)
    EXPECT(*outcome->trouble);
  else
    check_exact(outcome, count, range);
}

void papi_mark_regions(const struct scenario *scenario, struct outcome *outcome) {
  bool was_armed = injector_arm(false);
  char old[32];
  snprintf(old, sizeof old, "old-%d", getpid());
  rename("output", old);
  setenv("PAPI_EVENTS", scenario->events, 1);
  setenv("PAPI_OUTPUT_DIRECTORY", "output", 1);
  setenv("TMPDIR", "/proc/self/cwd", 1);
  forget_warnings();
  collect_warnings();
  injector_arm(was_armed);
  struct range range = {0, 0};
  bool began = OK(PAPI_hl_region_begin("work"));
  if (!began) began = OK(PAPI_hl_region_begin("work")); /* a first mark may be tried again */
  if (began) {
    range = work(scenario->events);
    OK(PAPI_hl_region_end("work"));
  }
  run_libpapi_destructors();
  injector_arm(false);
  check_output(outcome, range);
}

static long number_in(const char *path) {
  char text[32];
  read_text(path, text, sizeof text);
  return strtol(text, NULL, 10);
}

void papi_describe_machine(const struct scenario *scenario, struct outcome *outcome) {
  (void)scenario;
  if (!OK(PAPI_library_init(PAPI_VER_CURRENT))) return;
  PAPI_dmem_info_t memory;
  if (OK(PAPI_get_dmem_info(&memory))) EXPECT(memory.resident > 0);
  const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();
  bool was_armed = injector_arm(false);
  if (hardware) {
    EXPECT(hardware->totalcpus == sysconf(_SC_NPROCESSORS_ONLN));
    EXPECT(hardware->mem_hierarchy.level[0].cache[0].size ==
           1024 * number_in("/sys/devices/system/cpu/cpu0/cache/index0/size"));
  } else {
    note(outcome->trouble, "there is no hardware information");
  }
  injector_arm(was_armed);
  PAPI_shutdown();
}

static bool lists(int *result, const char *wanted) {
  int code = PAPI_NATIVE_MASK;
  char name[PAPI_MAX_STR_LEN];
  for (int step = PAPI_ENUM_FIRST; !(*result = PAPI_enum_event(&code, step));
       step = PAPI_ENUM_EVENTS)
    if (PAPI_event_code_to_name(code, name) == PAPI_OK && strcmp(name, wanted) == 0) return true;
  return false;
}

void papi_list_events(const struct scenario *scenario, struct outcome *outcome) {
  (void)scenario;
  if (!OK(PAPI_library_init(PAPI_VER_CURRENT))) return;
  int result;
  if (!lists(&result, "page-faults")) {
    EXPECT(result != PAPI_ENOEVNT || injector_refuses());
    OK(result);
  }
  PAPI_event_info_t info;
  if (OK(PAPI_get_event_info(PAPI_TOT_INS, &info))) EXPECT(*info.long_descr);
  const PAPI_component_info_t *component = PAPI_get_component_info(0);
  if (!component)
    note(outcome->trouble, "there is no component information");
  else if (!injector_refuses())
    EXPECT(!component->disabled && component->num_native_events > 0);
  PAPI_shutdown();
}
