#include "events/energy.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "errors.h"
#include "events/components.h"
#include "files.h"
#include "once.h"

static const struct domain {
  const char *rapl, *perf, *zone, *description;
} domains[] = {
    {"PACKAGE", "power/energy-pkg/", "package-", "Energy used by package"},
    {"PP1", "power/energy-gpu/", "uncore", "Energy used by the graphics of package"},
    {"DRAM", "power/energy-ram/", "dram", "Energy used by the DRAM of package"},
    {"PSYS", "power/energy-psys/", "psys", "Energy used by the platform of package"},
    {"PP0", "power/energy-cores/", "core", "Energy used by the cores of package"},
};
enum { DOMAIN_PACKAGE = 0, DOMAIN_PLATFORM = 3, DOMAIN_COUNT = sizeof domains / sizeof *domains };

/* As PAPI spells them, the second time window too. */
static const struct zone_setting {
  const char *name, *file;
} settings[] = {{"MAX_ENERGY_RANGE_UJ", "max_energy_range_uj"},
                {"MAX_POWER_A_UW", "constraint_0_max_power_uw"},
                {"POWER_LIMIT_A_UW", "constraint_0_power_limit_uw"},
                {"TIME_WINDOW_A_US", "constraint_0_time_window_us"},
                {"MAX_POWER_B_UW", "constraint_1_max_power_uw"},
                {"POWER_LIMIT_B_UW", "constraint_1_power_limit_uw"},
                {"TIME_WINDOW_B", "constraint_1_time_window_us"},
                {"ENABLED", "enabled"},
                {"NAME", "name"}};

/* What the kernel offers, and the first failure in finding that out. */
struct energy_survey {
  const struct zone *zones;
  int zone_count, cpu_count, package_count;
  int cpus[MAX_PACKAGES], package_of[MAX_PACKAGES];
  struct power_event power[DOMAIN_COUNT];
  bool has_power[DOMAIN_COUNT];
  int shortage;
};

/* Made once, and then not changed. */
static struct energy_event *events;
static int event_count;
static bool kernel_has_some;

static void note_package(struct energy_survey *survey, long long package) {
  if (package >= survey->package_count && package < MAX_PACKAGES)
    survey->package_count = (int)package + 1;
}

static void survey_power_pmu(struct energy_survey *survey) {
  survey->cpu_count = power_cpus(survey->cpus, MAX_PACKAGES);
  for (int i = 0; i < survey->cpu_count; i++) {
    survey->package_of[i] =
        (int)file_number(CPU_FOLDER "/cpu%d/topology/physical_package_id", survey->cpus[i]);
    note_package(survey, survey->package_of[i]);
  }
  for (int d = 0; d < DOMAIN_COUNT && survey->cpu_count; d++) {
    struct power_counter probe;
    int error = power_encode(domains[d].perf, &survey->power[d]);
    if (!error) error = power_open(&survey->power[d], survey->cpus[0], &probe);
    if (!error) power_close(&probe);
    if (is_shortage(error)) survey->shortage = error;
    survey->has_power[d] = !error;
  }
}

static bool is_of(const struct zone *zone, int domain, int package) {
  const char *name = domains[domain].zone;
  return zone->package == package && strncmp(zone->name, name, strlen(name)) == 0;
}

static bool add_source(struct energy_event *event, struct energy_source source) {
  if (event->source_count == MAX_DIES) return false;
  event->sources[event->source_count++] = source;
  return true;
}

/* Whether all of the package's dies can be read. */
static bool find_sources(const struct energy_survey *survey, int domain, int package,
                         struct energy_event *event) {
  if (domain == DOMAIN_PLATFORM && package) return false; /* there is one, whichever CPU is asked */
  event->power = survey->power[domain];
  for (int i = 0; i < survey->cpu_count && survey->has_power[domain]; i++) {
    if (survey->package_of[i] != package) continue;
    if (!add_source(event, (struct energy_source){.cpu = survey->cpus[i]})) return false;
    if (domain == DOMAIN_PLATFORM) break;
  }
  if (event->source_count) return true;
  for (int i = 0; i < survey->zone_count; i++) {
    const struct zone *zone = &survey->zones[i];
    if (!is_of(zone, domain, package)) continue;
    if (zone_number(zone, "energy_uj") < 0 || zone_number(zone, "max_energy_range_uj") <= 0 ||
        !add_source(event, (struct energy_source){.zone = zone}))
      return false;
  }
  return event->source_count > 0;
}

static void keep(struct energy_survey *survey, const struct energy_event *event) {
  struct energy_event *grown = realloc(events, (size_t)(event_count + 1) * sizeof *events);
  if (!grown) {
    survey->shortage = -ENOMEM;
    return;
  }
  events = grown;
  events[event_count++] = *event;
}

static void name_in_zone(struct energy_event *event, const char *stem, int package, int subzone) {
  snprintf(event->name, sizeof event->name,
           subzone < 0 ? "powercap:::%s:ZONE%d" : "powercap:::%s:ZONE%d_SUBZONE%d", stem, package,
           subzone);
}

static void add_settings(struct energy_survey *survey, const struct zone *zone) {
  for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
    if (zone_number(zone, settings[i].file) < 0) continue;
    struct energy_event event = {.component = COMPONENT_POWERCAP, .setting = settings[i].file};
    add_source(&event, (struct energy_source){.zone = zone});
    name_in_zone(&event, settings[i].name, zone->package, zone->subzone);
    COPY_TEXT(event.description, zone->name); /* from which tools learn what a subzone is */
    keep(survey, &event);
  }
}

/* Only the zones say which number a part has. A package needs none, and the platform has none. */
static void add_powercap(struct energy_survey *survey, int domain, int package,
                         struct energy_event event) {
  const struct zone *zone = NULL;
  for (int i = 0; i < survey->zone_count && !zone; i++)
    if (is_of(&survey->zones[i], domain, package)) zone = &survey->zones[i];
  int subzone = zone ? zone->subzone : -1;
  if (domain != DOMAIN_PACKAGE && subzone < 0) return;
  event.component = COMPONENT_POWERCAP;
  event.per_joule = 1e6;
  name_in_zone(&event, "ENERGY_UJ", package, subzone);
  keep(survey, &event);
  if (zone) add_settings(survey, zone);
}

static void add_events(struct energy_survey *survey, int domain, int package) {
  struct energy_event event = {.component = COMPONENT_RAPL, .per_joule = 1e9};
  if (!find_sources(survey, domain, package, &event)) return;
  snprintf(event.name, sizeof event.name, "rapl:::%s_ENERGY:PACKAGE%d", domains[domain].rapl,
           package);
  snprintf(event.description, sizeof event.description, "%s %d", domains[domain].description,
           package);
  keep(survey, &event);
  add_powercap(survey, domain, package, event);
}

static int list_events(void) {
  struct energy_survey survey = {0};
  event_count = 0;
  files_watch();
  survey.zone_count = zones_find(&survey.zones);
  for (int i = 0; i < survey.zone_count; i++) note_package(&survey, survey.zones[i].package);
  survey_power_pmu(&survey);
  kernel_has_some = survey.zone_count || survey.cpu_count;
  for (int domain = 0; domain < DOMAIN_COUNT; domain++)
    for (int package = 0; package < survey.package_count; package++)
      add_events(&survey, domain, package);
  return check_shortage(survey.shortage ? survey.shortage : files_failure());
}

int energy_prepare(void) {
  static struct once once;
  return once_run(&once, list_events);
}

const struct energy_event *energy_event_at(int index) {
  return index < event_count ? &events[index] : NULL;
}

const char *energy_cause_of_absence(void) {
  if (event_count)
    return "this machine has no such event. papi_native_avail shows those that it has. "
           "Of rapl's, only the energies in nJ are served.";
  if (!kernel_has_some)
    return "the kernel shows neither a power PMU nor powercap zones, as in most virtual machines.";
  return "energy needs kernel.perf_event_paranoid at 0, or the right to read "
         "/sys/class/powercap/*/energy_uj.";
}

/* These return NULL unless `name` begins so. */
static const char *after(const char *name, const char *start) {
  return strncasecmp(name, start, strlen(start)) == 0 ? name + strlen(start) : NULL;
}

static const char *after_component(const char *name) {
  const char *rest = after(name, "rapl:::");
  return rest ? rest : after(name, "powercap:::");
}

bool is_energy_name(const char *name) {
  if (after_component(name)) return true;
  const char *number = after(name, "ENERGY_UJ:ZONE"), *rapl = strcasestr(name, "_ENERGY:PACKAGE");
  if (rapl) number = after(rapl, "_ENERGY:PACKAGE");
  return number && isdigit((unsigned char)*number);
}

const struct energy_event *energy_named(const char *name) {
  bool is_bare = !after_component(name);
  for (int i = 0; i < event_count; i++)
    if (strcasecmp(name, is_bare ? after_component(events[i].name) : events[i].name) == 0)
      return &events[i];
  return NULL;
}
