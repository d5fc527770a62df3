/* Whether an event can be counted, found by opening it. */
#include "events/components.h"
#include "library.h"
#include "sets/plan.h"

int PAPI_query_event(int code) {
  struct plan plan = {.component = COMPONENT_NONE,
                      .domain = PAPI_DOM_USER,
                      .granularity = PAPI_GRN_THR,
                      .cpu = NO_CPU};
  struct tare_set *counters = NULL;
  int error = library_check();
  if (!error) error = plan_add(&plan, code);
  /* Only the energy events that open have codes. */
  if (!error && !component_is_energy(plan.component))
    error = plan_open(&plan, NULL, NULL, &counters);
  tare_close(counters);
  return error;
}

int PAPI_query_named_event(const char *name) {
  int code, error = PAPI_event_name_to_code(name, &code);
  return error ? error : PAPI_query_event(code);
}
