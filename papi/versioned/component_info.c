#include <string.h>
#include <tare/overflow.h>

#include "events/catalog.h"
#include "events/components.h"
#include "events/energy.h"
#include "events/hardware.h"
#include "files.h"
#include "library.h"
#include "once.h"
#include "sets/event_sets.h"

static void list_pmus(PAPI_component_info_t *info, const struct tare_machine *machine) {
  int count = 0;
  if (info->CmpIdx == COMPONENT_CPU && *machine->libpfm)
    info->pmu_names[count++] = (char *)machine->libpfm;
  const struct tare_pmu *pmu;
  for (int i = 0; (pmu = tare_machine_pmu(machine, i)) && count < PAPI_PMU_MAX - 1; i++)
    if (pmu->availability == TARE_AVAILABLE && component_of_pmu(pmu) == info->CmpIdx)
      info->pmu_names[count++] = (char *)pmu->name;
}

/* Why none of the component's PMUs can be used, or NULL if one can. */
static const char *obstacle(int component, const struct tare_machine *machine) {
  const char *cause = "this machine has no such counters";
  const struct tare_pmu *pmu;
  for (int i = 0; (pmu = tare_machine_pmu(machine, i)); i++) {
    if (component_of_pmu(pmu) != component) continue;
    if (pmu->availability == TARE_AVAILABLE) return NULL;
    cause = pmu->cause;
  }
  return cause;
}

static int describe_read_path(PAPI_component_info_t *info) {
  struct tare_set *probe;
  struct tare_options options = {.size = sizeof options, .flags = TARE_REQUIRE_FAST};
  int result = tare_open(&probe, "instructions", &options);
  tare_close(probe);
  info->fast_counter_read = result == 0;
  return check_shortage(result);
}

static int describe_counting(PAPI_component_info_t *info, const struct tare_machine *machine) {
  int component = info->CmpIdx;
  const char *cause = obstacle(component, machine);
  if (cause) {
    info->disabled = PAPI_ENOCMP;
    COPY_TEXT(info->disabled_reason, cause);
    return PAPI_OK;
  }
  int error = natives_prepare();
  if (!error) error = presets_prepare();
  int domains = error ? error : available_domains();
  if (domains < 0) return domains;
  list_pmus(info, machine);
  COPY_TEXT(info->kernel_version, machine->kernel);
  info->num_cntrs = PAPI_num_cmp_hwctrs(component);
  info->num_mpx_cntrs = MAX_MEMBERS;
  for (int code = 0; (code = native_next_event(component, code));) info->num_native_events++;
  info->available_domains = domains;
  info->kernel_multiplex = info->cntr_umasks = info->cpu = 1;
  info->available_granularities = PAPI_GRN_SYS;
  if (component != COMPONENT_CPU) return PAPI_OK;
  for (int i = 0; i < PAPI_END_idx; i++)
    info->num_preset_events += preset_is_available(PAPI_PRESET_MASK | i);
  info->available_granularities = GRANULARITIES;
  info->hardware_intr_sig = TARE_OVERFLOW_SIGNAL;
  info->hardware_intr = info->fast_real_timer = info->attach = info->inherit = 1;
  /* Linux asks only for the right to trace, but programs written for PAPI's answer expect this. */
  info->attach_must_ptrace = 1;
  return describe_read_path(info);
}

static int describe_energy(PAPI_component_info_t *info) {
  int count = PAPI_num_cmp_hwctrs(info->CmpIdx);
  if (count < 0) return count;
  info->num_native_events = info->num_cntrs = info->num_mpx_cntrs = count;
  info->available_domains = PAPI_DOM_ALL;
  info->available_granularities = PAPI_GRN_SYS;
  if (count) return PAPI_OK;
  info->disabled = PAPI_ENOCMP;
  COPY_TEXT(info->disabled_reason, energy_cause_of_absence());
  return PAPI_OK;
}

static PAPI_component_info_t infos[COMPONENT_COUNT];

static int describe_components(void) {
  const struct tare_machine *machine;
  int error = hardware_machine(&machine);
  for (int index = 0; index < COMPONENT_COUNT && !error; index++) {
    const struct component *component = &components[index];
    PAPI_component_info_t *info = &infos[index];
    *info = (PAPI_component_info_t){.CmpIdx = index};
    COPY_TEXT(info->name, component->name);
    COPY_TEXT(info->short_name, component->short_name);
    COPY_TEXT(info->description, component->description);
    COPY_TEXT(info->version, tare_version());
    info->default_domain = component_domain(index);
    info->default_granularity = component_granularity(index);
    if (component_is_energy(index))
      error = describe_energy(info);
    else if (index != COMPONENT_SYSDETECT)
      error = describe_counting(info, machine);
#if TARE_PAPI_ABI >= 700
    info->initialized = 1;
#endif
  }
  return error;
}

const PAPI_component_info_t *PAPI_get_component_info(int component) {
  static struct once once;
  if (component_check(component) || once_run(&once, describe_components)) return NULL;
  PAPI_component_info_t *info = &infos[component];
  library_lock();
  if (components[component].disabled && !info->disabled) {
    info->disabled = PAPI_ECMP_DISABLED;
    COPY_TEXT(info->disabled_reason, "the program called PAPI_disable_component()");
  }
  library_unlock();
  return info;
}
