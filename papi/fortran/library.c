/* The library, its options, threads and timers. */
#include "errors.h"
#include "fortran/subroutines.h"

SUBROUTINE(library_init, LIBRARY_INIT, int *version) {
  *version = PAPI_library_init(*version);
}

SUBROUTINE(shutdown, SHUTDOWN, void) {
  PAPI_shutdown();
}

SUBROUTINE(perror, PERROR, const char *prefix, text_length length) {
  PAPI_perror(C_STRING(prefix, length, PAPI_HUGE_STR_LEN));
}

SUBROUTINE(thread_init, THREAD_INIT, unsigned long (*identify)(void), int *check) {
  *check = PAPI_thread_init(identify);
}

SUBROUTINE(is_initialized, IS_INITIALIZED, int *level) {
  *level = PAPI_is_initialized();
}

SUBROUTINE(set_debug, SET_DEBUG, const int *level, int *check) {
  *check = PAPI_set_debug(*level);
}

SUBROUTINE(thread_id, THREAD_ID, unsigned long *id) {
  *id = PAPI_thread_id();
}

SUBROUTINE(register_thread, REGISTER_THREAD, int *check) {
  *check = PAPI_register_thread();
}

SUBROUTINE(unregister_thread, UNREGISTER_THREAD, int *check) {
  *check = PAPI_unregister_thread();
}

/* PAPI exports this misspelling, and the three names in mixed case below. */
SUBROUTINE(unregster_thread, UNREGSTER_THREAD, int *check) {
  *check = PAPI_unregister_thread();
}

SUBROUTINE(lock, LOCK, const int *lock, int *check) {
  *check = PAPI_lock(*lock);
}

SUBROUTINE(unlock, UNLOCK, const int *lock, int *check) {
  *check = PAPI_unlock(*lock);
}

SUBROUTINE(multiplex_init, MULTIPLEX_INIT, int *check) {
  *check = PAPI_multiplex_init();
}

SUBROUTINE(set_multiplex, SET_MULTIPLEX, const int *set, int *check) {
  *check = PAPI_set_multiplex(*set);
}

SUBROUTINE(get_multiplex, GET_MULTIPLEX, const int *set, int *check) {
  *check = PAPI_get_multiplex(*set);
}

SUBROUTINE(set_domain, SET_DOMAIN, const int *domain, int *check) {
  *check = PAPI_set_domain(*domain);
}

SUBROUTINE(set_cmp_domain, SET_CMP_DOMAIN, const int *domain, const int *component, int *check) {
  *check = PAPI_set_cmp_domain(*domain, *component);
}

SUBROUTINE(set_granularity, SET_GRANULARITY, const int *granularity, int *check) {
  *check = PAPI_set_granularity(*granularity);
}

SUBROUTINE(set_cmp_granularity, SET_CMP_GRANULARITY, const int *granularity, const int *component,
           int *check) {
  *check = PAPI_set_cmp_granularity(*granularity, *component);
}

SUBROUTINE(num_hwctrs, NUM_HWCTRS, int *count) {
  *count = PAPI_num_hwctrs();
}

SUBROUTINE(num_cmp_hwctrs, NUM_CMP_HWCTRS, const int *component, int *count) {
  *count = PAPI_num_cmp_hwctrs(*component);
}

SUBROUTINE(get_real_cyc, GET_REAL_CYC, long long *time) {
  *time = PAPI_get_real_cyc();
}

SUBROUTINE(get_real_nsec, GET_REAL_NSEC, long long *time) {
  *time = PAPI_get_real_nsec();
}

SUBROUTINE(get_real_usec, GET_REAL_USEC, long long *time) {
  *time = PAPI_get_real_usec();
}

SUBROUTINE(get_virt_cyc, GET_VIRT_CYC, long long *time) {
  *time = PAPI_get_virt_cyc();
}

SUBROUTINE(get_virt_nsec, GET_VIRT_NSEC, long long *time) {
  *time = PAPI_get_virt_nsec();
}

SUBROUTINE(get_virt_usec, GET_VIRT_USEC, long long *time) {
  *time = PAPI_get_virt_usec();
}

ALSO_NAMED(papif_unlock, PAPIF_unlock);
ALSO_NAMED(papif_num_hwctrs, PAPIF_num_hwctrs);
ALSO_NAMED(papif_num_cmp_hwctrs, PAPIF_num_cmp_hwctrs);

SUBROUTINE(set_event_domain, SET_EVENT_DOMAIN, const int *set, const int *domain, int *check) {
  *check =
      PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain = {.eventset = *set, .domain = *domain}});
}

SUBROUTINE(set_inherit, SET_INHERIT, const int *inherit, int *check) {
  (void)inherit;
  *check = refuse(PAPI_ENOEVST, "this call names no event set. Use PAPI_set_opt() from C.");
}

static int get_default(int option, int *value) {
  int result = PAPI_get_opt(option, NULL);
  if (result >= 0) *value = result;
  return result < 0 ? result : PAPI_OK;
}

SUBROUTINE(get_domain, GET_DOMAIN, const int *set, int *domain, const int *mode, int *check) {
  PAPI_option_t option = {.domain.eventset = *set};
  if (*mode == PAPI_DEFDOM) {
    *check = get_default(PAPI_DEFDOM, domain);
    return;
  }
  *check = *mode == PAPI_DOMAIN ? PAPI_get_opt(PAPI_DOMAIN, &option)
                                : refuse(PAPI_EINVAL, "use PAPI_DOMAIN or PAPI_DEFDOM.");
  if (*check == PAPI_OK) *domain = option.domain.domain;
}

SUBROUTINE(get_granularity, GET_GRANULARITY, const int *set, int *granularity, const int *mode,
           int *check) {
  PAPI_option_t option = {.granularity.eventset = *set};
  if (*mode == PAPI_DEFGRN) {
    *check = get_default(PAPI_DEFGRN, granularity);
    return;
  }
  *check = *mode == PAPI_GRANUL ? PAPI_get_opt(PAPI_GRANUL, &option)
                                : refuse(PAPI_EINVAL, "use PAPI_GRANUL or PAPI_DEFGRN.");
  if (*check == PAPI_OK) *granularity = option.granularity.granularity;
}

SUBROUTINE(get_preload, GET_PRELOAD, char *variable, int *check, text_length length) {
  PAPI_option_t option;
  *check = PAPI_get_opt(PAPI_PRELOAD, &option);
  if (*check == PAPI_OK) to_fortran(variable, length, option.preload.lib_preload_env);
}
