/* PAPI_set_opt(), PAPI_get_opt(), and the options that belong to the library or a component. */
#include <sys/time.h>
#include <unistd.h>

#include "calls/set_options.h"
#include "events/components.h"
#include "events/hardware.h"
#include "library.h"
#include "sets/event_sets.h"

static bool is_about_a_set(int option) {
  return option == PAPI_DOMAIN || option == PAPI_GRANUL || option == PAPI_INHERIT ||
         option == PAPI_MULTIPLEX || option == PAPI_ATTACH || option == PAPI_DETACH ||
         option == PAPI_CPU_ATTACH;
}

static int refuse_option(void) {
  return refuse(PAPI_EINVAL, "the option is unknown, or is not for this call.");
}

int PAPI_set_cmp_domain(int domain, int component) {
  int result = library_check();
  if (!result) result = component_check(component);
  if (!result) result = usable_domain(domain);
  if (result < 0) return result;
  __atomic_store_n(&components[component].domain, result, __ATOMIC_RELAXED);
  return PAPI_OK;
}

int PAPI_set_cmp_granularity(int granularity, int component) {
  int result = library_check();
  if (!result) result = component_check(component);
  if (!result) result = usable_granularity(granularity);
  if (result < 0) return result;
  __atomic_store_n(&components[component].granularity, result, __ATOMIC_RELAXED);
  return PAPI_OK;
}

int PAPI_set_domain(int domain) {
  return PAPI_set_cmp_domain(domain, COMPONENT_CPU);
}

int PAPI_set_granularity(int granularity) {
  return PAPI_set_cmp_granularity(granularity, COMPONENT_CPU);
}

int PAPI_set_opt(int option, PAPI_option_t *value) {
  int error = option == PAPI_DEBUG ? PAPI_OK : library_check();
  if (error) return error;
  if (!value) return refuse_null();
  if (is_about_a_set(option)) return set_option_change(option, value);
  switch (option) {
    case PAPI_DEBUG:
      error = PAPI_set_debug(value->debug.level);
      if (!error) debug_option.handler = value->debug.handler;
      return error;
    case PAPI_DEFDOM:
      return PAPI_set_cmp_domain(value->defdomain.domain, value->defdomain.def_cidx);
    case PAPI_DEFGRN:
      return PAPI_set_cmp_granularity(value->defgranularity.granularity,
                                      value->defgranularity.def_cidx);
    case PAPI_DEF_ITIMER: /* programs set these to keep the library off their timers; it uses none
                           */
    case PAPI_DEF_ITIMER_NS:
      return PAPI_OK;
    case PAPI_DEF_MPX_NS:
      return refuse(PAPI_ENOSUPP, "the PMU's perf_event_mux_interval_ms in sysfs sets this.");
    case PAPI_DATA_ADDRESS:
    case PAPI_INSTR_ADDRESS:
      return refuse(PAPI_ENOSUPP, "Linux cannot limit counting to a range of addresses.");
    case PAPI_USER_EVENTS_FILE:
      return refuse(PAPI_ENOSUPP, "define events in a preset file of tare's instead.");
    default:
      return refuse_option();
  }
}

int PAPI_get_cmp_opt(int option, PAPI_option_t *value, int component) {
  int error = component_check(component);
  if (error) return error;
  switch (option) {
    case PAPI_MAX_HWCTRS:
      return PAPI_num_cmp_hwctrs(component);
    case PAPI_MAX_MPX_CTRS:
      return MAX_MEMBERS;
    case PAPI_DEFDOM:
      return component_domain(component);
    case PAPI_DEFGRN:
      return component_granularity(component);
    case PAPI_SHLIBINFO:
      if (!value) return refuse_null();
      value->shlib_info = (PAPI_shlib_info_t *)PAPI_get_shared_lib_info();
      return value->shlib_info ? PAPI_OK : PAPI_ENOMEM;
    case PAPI_COMPONENTINFO:
      if (!value) return refuse_null();
      value->cmp_info = (PAPI_component_info_t *)PAPI_get_component_info(component);
      return PAPI_OK;
    default:
      return refuse_option();
  }
}

static int get_into(int option, PAPI_option_t *value) {
  if (!value) return refuse_null();
  if (is_about_a_set(option)) return set_option_get(option, value);
  switch (option) {
    case PAPI_DEBUG:
      value->debug = debug_option;
      return PAPI_OK;
    case PAPI_PRELOAD:
      value->preload = (PAPI_preload_info_t){"LD_PRELOAD", ' ', "LD_LIBRARY_PATH", ':'};
      return PAPI_OK;
    case PAPI_DEF_MPX_NS:
      value->multiplex.ns = multiplex_interval_ns();
      return PAPI_OK;
    case PAPI_DEF_ITIMER:
    case PAPI_DEF_ITIMER_NS:
      value->itimer = (PAPI_itimer_option_t){ITIMER_PROF, SIGPROF, multiplex_interval_ns(), 0};
      return PAPI_OK;
    case PAPI_HWINFO:
      return hardware_info((const PAPI_hw_info_t **)&value->hw_info);
    case PAPI_EXEINFO:
      value->exe_info = (PAPI_exe_info_t *)PAPI_get_executable_info();
      return PAPI_OK;
    default:
      return PAPI_get_cmp_opt(option, value, COMPONENT_CPU);
  }
}

int PAPI_get_opt(int option, PAPI_option_t *value) {
  if (option == PAPI_LIB_VERSION) return library_version;
  int error = option == PAPI_DEBUG ? PAPI_OK : library_check();
  if (error) return error;
  const PAPI_hw_info_t *hardware;
  switch (option) {
    case PAPI_CLOCKRATE:
    case PAPI_MAX_CPUS:
      error = hardware_info(&hardware);
      return error ? error : option == PAPI_CLOCKRATE ? hardware->cpu_max_mhz : hardware->ncpu;
    case PAPI_MAX_HWCTRS:
    case PAPI_MAX_MPX_CTRS:
    case PAPI_DEFDOM:
    case PAPI_DEFGRN:
      return PAPI_get_cmp_opt(option, value, COMPONENT_CPU);
    default:
      return get_into(option, value);
  }
}
