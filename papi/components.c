#include "components.h"

#include <string.h>
#include <tare/tare.h>

#include "library.h"

struct component components[COMPONENT_COUNT] = {
    {"perf_event", "perf", "The CPU's counters and the kernel's own events, through tare", false,
     PAPI_DOM_USER, PAPI_GRN_THR},
    {"perf_event_uncore", "peu", "Counters for whole CPUs and sockets, through tare", false,
     PAPI_DOM_ALL, PAPI_GRN_SYS},
    {"sysdetect", "sysdetect", "A description of the machine's processors", false, PAPI_DOM_USER,
     PAPI_GRN_THR},
};

void components_restore_defaults(void) {
  components[COMPONENT_CPU].domain = PAPI_DOM_USER;
  components[COMPONENT_CPU].granularity = PAPI_GRN_THR;
}

int component_check(int component) {
  if (component >= 0 && component < COMPONENT_COUNT) return PAPI_OK;
  return refuse(PAPI_ENOCMP, "the components are perf_event, perf_event_uncore and sysdetect.");
}

int available_domains(void) {
  struct tare_set *probe;
  int result = tare_open(&probe, "page-faults:k", NULL);
  tare_close(probe);
  return result == 0 ? PAPI_DOM_USER | PAPI_DOM_KERNEL : PAPI_DOM_USER;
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
