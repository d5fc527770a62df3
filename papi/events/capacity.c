/* How many events a component can count at once. */
#include "events/components.h"
#include "events/energy.h"
#include "events/hardware.h"

/* On a hybrid CPU, what every type of core has. */
static int core_counters(void) {
  const struct tare_machine *machine;
  int error = hardware_machine(&machine), fewest = 0;
  if (error) return error;
  for (int i = 0; i < machine->core_pmu_count; i++) {
    int counters = tare_machine_pmu(machine, i)->counters;
    if (!i || counters < fewest) fewest = counters;
  }
  return fewest;
}

static int energy_counters(int component) {
  int error = energy_prepare(), count = 0;
  if (error) return error;
  const struct energy_event *event;
  for (int i = 0; (event = energy_event_at(i)); i++) count += event->component == component;
  return count;
}

int PAPI_num_cmp_hwctrs(int component) {
  if (component == COMPONENT_CPU) return core_counters();
  if (component_is_energy(component)) return energy_counters(component);
  int error = component_check(component);
  return error ? error : 0;
}

int PAPI_num_hwctrs(void) {
  return core_counters();
}
