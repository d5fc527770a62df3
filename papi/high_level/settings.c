#include "high_level/settings.h"

#include <ctype.h>
#include <errno.h>
#include <papi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tare/region.h>

#include "events/names.h"
#include "library.h"

#define CPU_TIME "perf::TASK-CLOCK"

struct settings settings;

static const char *chosen[TARE_MAX_EVENTS];
static size_t chosen_count;
static int shortage; /* which is no reason to give an event up */

void tell(const char *format, ...) {
  char line[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  for (char *c = line; *c; c++) /* users' names must not steer a terminal */
    if ((unsigned char)*c < ' ' || *c == 0x7f) *c = '?';
  tare_warn(line);
}

static char *trim(char *text) {
  while (isspace((unsigned char)*text) || *text == '"' || *text == '\'') text++;
  char *end = text + strlen(text);
  while (end > text && (isspace((unsigned char)end[-1]) || end[-1] == '"' || end[-1] == '\''))
    *--end = '\0';
  return text;
}

static bool is_on(const char *variable) {
  const char *text = secure_getenv(variable);
  return text && strtol(text, NULL, 10) > 0;
}

static char *joined(void) {
  size_t size = 1;
  for (size_t i = 0; i < chosen_count; i++) size += strlen(chosen[i]) + 1;
  char *list = calloc(size, 1), *end = list;
  for (size_t i = 0; i < chosen_count && list; i++)
    end = stpcpy(stpcpy(end, i ? "," : ""), chosen[i]);
  return list;
}

static void refuse_event(const char *name, const char *cause) {
  tell("cannot count \"%.200s\": %s", name, cause);
  if (settings.refused_count == TARE_MAX_EVENTS) return;
  struct refusal refusal = {strndup(name, 200), strdup(cause)};
  if (refusal.name && refusal.cause) {
    settings.refused[settings.refused_count++] = refusal;
  } else {
    free(refusal.name);
    free(refusal.cause);
  }
}

/* A default is taken only if it can be counted all the time, beside the others. */
static bool try_default(const char *name) {
  chosen[chosen_count++] = name;
  struct tare_options options = {
      sizeof options, .flags = TARE_REQUIRE_ALL | (settings.multiplex ? 0 : TARE_NO_MULTIPLEXING)};
  struct tare_set *set = NULL;
  char *list = joined();
  int error = list ? tare_open(&set, list, &options) : -ENOMEM;
  if (is_shortage(error)) refuse_event(name, strerror(-error));
  tare_close(set);
  free(list);
  if (error) chosen_count--;
  return !error;
}

static void choose_defaults(void) {
  chosen[chosen_count++] = CPU_TIME;
  if (!try_default("PAPI_TOT_INS")) return;
  try_default("PAPI_TOT_CYC");
  if (!try_default("PAPI_FP_INS") && !try_default("PAPI_VEC_SP")) try_default("PAPI_VEC_DP");
  if (!try_default("PAPI_FP_OPS") && !try_default("PAPI_SP_OPS")) try_default("PAPI_DP_OPS");
}

/* An unknown name passes, as the regions name it themselves. One that would break the list, or
 * give other than one whole number, does not. */
static const char *objection_to(const char *name) {
  enum { LONGEST_NAME = TARE_MAX_LIST_LENGTH / TARE_MAX_EVENTS - 1 };
  if (strlen(name) > LONGEST_NAME) return "a name has at most 255 bytes.";
  if (chosen_count == TARE_MAX_EVENTS) return "at most 256 events can be counted.";
  struct tare_query query = {.size = sizeof query, .flags = TARE_QUERY_NO_PROBES};
  struct tare_catalog *catalog;
  int count = tare_catalog_describe(&catalog, name, &query);
  if (is_shortage(count)) shortage = count;
  if (count < 0) return tare_last_error();
  const char *objection = NULL;
  if (count != 1)
    objection = "name one event at a time.";
  else if (tare_catalog_entry(catalog, 0)->is_fractional)
    objection = "its value is not a whole number. tare's own regions can give it.";
  tare_catalog_close(catalog);
  return objection;
}

/* As PAPI's tools look for them. "cycles" is the key of elapsed time in the output. */
static const char *usual_spelling(const char *name) {
  const char *component_end = strstr(name, ":::");
  if (component_end && strncasecmp(name, "perf_event", strlen("perf_event")) == 0)
    name = component_end + 3;
  if (strcasecmp(name, CPU_TIME) == 0) return CPU_TIME;
  if (strcmp(name, "cycles") == 0) return "perf::CYCLES";
  for (int index = 0; index < library_preset_count; index++)
    if (strcasecmp(name, event_name(PAPI_PRESET_MASK | index)) == 0)
      return event_name(PAPI_PRESET_MASK | index);
  return name;
}

static const char *objection_to_energy(const struct energy_event *event, bool is_level) {
  if (!event) return energy_cause_of_absence();
  if (event->setting || is_level) return "regions count only the energy that their calls used.";
  return settings.energy_count == MAX_ENERGIES ? "at most 64 energies can be counted." : NULL;
}

static void choose_energy(const char *name, bool is_level) {
  if (energy_prepare() != PAPI_OK) {
    shortage = -ENOMEM;
    return;
  }
  const struct energy_event *event = energy_named(name);
  for (int i = 0; i < settings.energy_count; i++)
    if (settings.energies[i] == event) return;
  const char *objection = objection_to_energy(event, is_level);
  if (objection)
    refuse_event(name, objection);
  else
    settings.energies[settings.energy_count++] = event;
}

static void choose(char *item) {
  char *equals = strrchr(item, '=');
  const char *kind = equals ? trim(equals + 1) : "";
  bool is_level = strcasecmp(kind, "instant") == 0;
  if (is_level || strcasecmp(kind, "delta") == 0) *equals = '\0';
  const char *name = usual_spelling(trim(item));
  if (!*name || strcasecmp(name, "NONE") == 0) return;
  if (is_energy_name(name)) {
    choose_energy(name, is_level);
    return;
  }
  for (size_t i = 0; i < chosen_count; i++)
    if (strcasecmp(chosen[i], name) == 0) return;
  const char *objection = objection_to(name);
  if (objection) {
    if (!shortage) refuse_event(name, objection);
    return;
  }
  chosen[chosen_count++] = name;
  settings.is_level[chosen_count] = is_level;
  settings.has_levels |= is_level;
}

/* The commas in a name such as cpu/event=0x3c,umask=1/ are its own. */
static void choose_each(char *list) {
  for (char *item = list, *end; item; item = end) {
    end = item + strcspn(item, ",/");
    char *closing = *end == '/' ? strchr(end + 1, '/') : NULL;
    end = strchr(closing ? closing : end, ',');
    if (end) *end++ = '\0';
    choose(item);
  }
}

/* Events that do not fit together take turns instead. */
static bool can_pin(const char *list) {
  struct tare_options options = {sizeof options, .flags = TARE_PINNED | TARE_ALLOW_MISSING};
  struct tare_set *set = NULL;
  int result = tare_open(&set, list, &options);
  tare_close(set);
  return result >= 0;
}

static void forget_failed_attempt(void) {
  for (size_t i = 0; i < settings.refused_count; i++) {
    free(settings.refused[i].name);
    free(settings.refused[i].cause);
  }
  free(settings.events);
  settings = (struct settings){0};
  chosen_count = 0;
  shortage = 0;
}

int settings_read(void) {
  forget_failed_attempt();
  settings.verbose = is_on("PAPI_HL_VERBOSE");
  settings.report = is_on("PAPI_REPORT");
  settings.multiplex = is_on("PAPI_MULTIPLEX");
  const char *given = secure_getenv("PAPI_EVENTS");
  char *copy = strdup(given ? given : "");
  if (!copy) return refuse(PAPI_ENOMEM, NULL);
  char *list = trim(copy);
  if (*list)
    choose_each(list);
  else
    choose_defaults();
  settings.counts_nothing = !chosen_count;
  if (settings.counts_nothing) chosen[chosen_count++] = CPU_TIME;
  settings.events = joined();
  if (settings.events && !settings.multiplex && can_pin(settings.events))
    settings.flags = TARE_PINNED;
  free(copy);
  return check_shortage(settings.events ? shortage : -ENOMEM);
}
