#include "events/components.h"

#include <string.h>
#include <tare/tare.h>

#include "events/hardware.h"
#include "files.h"
#include "library.h"

struct component components[COMPONENT_COUNT] = {
    {"perf_event", "perf", "The CPU's counters and the kernel's own events, through tare", false,
     PAPI_DOM_USER, PAPI_GRN_THR},
    {"perf_event_uncore", "peu", "Counters for whole CPUs and sockets, through tare", false,
     PAPI_DOM_ALL, PAPI_GRN_SYS},
    {"sysdetect", "sysdetect", "A description of the machine's processors", false, PAPI_DOM_USER,
     PAPI_GRN_THR},
    {"rapl", "rapl", "The energy that each package and its parts use, in nanojoules", false,
     PAPI_DOM_ALL, PAPI_GRN_SYS},
    {"powercap", "powercap", "The energy of the kernel's powercap zones, and their settings", false,
     PAPI_DOM_ALL, PAPI_GRN_SYS},
};

void components_restore_defaults(void) {
  components[COMPONENT_CPU].domain = PAPI_DOM_USER;
  components[COMPONENT_CPU].granularity = PAPI_GRN_THR;
}

int component_domain(int component) {
  return __atomic_load_n(&components[component].domain, __ATOMIC_RELAXED);
}

int component_granularity(int component) {
  return __atomic_load_n(&components[component].granularity, __ATOMIC_RELAXED);
}

int component_check(int component) {
  if (component >= 0 && component < COMPONENT_COUNT) return PAPI_OK;
  return refuse(PAPI_ENOCMP,
                "the components are perf_event, perf_event_uncore, sysdetect, rapl and powercap.");
}

int available_domains(void) {
  struct tare_set *probe;
  int result = tare_open(&probe, "page-faults:k", NULL);
  tare_close(probe);
  if (is_shortage(result)) return refuse_as_tare(result);
  return result == 0 ? PAPI_DOM_USER | PAPI_DOM_KERNEL : PAPI_DOM_USER;
}

int multiplex_interval_ns(void) {
  const struct tare_machine *machine;
  const struct tare_pmu *pmu = hardware_machine(&machine) ? NULL : tare_machine_pmu(machine, 0);
  long long ms =
      pmu ? file_number("/sys/bus/event_source/devices/%s/perf_event_mux_interval_ms", pmu->name)
          : 0;
  return ms > 0 && ms <= 2000 ? (int)ms * 1000000 : 0;
}

int component_of_entry(const struct tare_entry *entry) {
  return entry->is_system_wide ? COMPONENT_UNCORE : COMPONENT_CPU;
}

int component_of_pmu(const struct tare_pmu *pmu) {
  return pmu->kind == TARE_PMU_SYSTEM_WIDE ? COMPONENT_UNCORE : COMPONENT_CPU;
}

int PAPI_num_components(void) {
  return COMPONENT_COUNT;
}

int PAPI_get_component_index(const char *name) {
  if (!name) return refuse_null();
  for (int i = 0; i < COMPONENT_COUNT; i++)
    if (strcmp(name, components[i].name) == 0) return i;
  return component_check(COMPONENT_NONE);
}

int PAPI_disable_component(int component) {
  if (PAPI_is_initialized())
    return refuse(PAPI_ENOINIT, "disable components before PAPI_library_init().");
  int error = component_check(component);
  if (!error) components[component].disabled = true;
  return error;
}

int PAPI_disable_component_by_name(const char *name) {
  int component = PAPI_get_component_index(name);
  return component < 0 ? component : PAPI_disable_component(component);
}
