/* Events, event sets and counting. */
#include "fortran/subroutines.h"

SUBROUTINE(create_eventset, CREATE_EVENTSET, int *set, int *check) {
  *check = PAPI_create_eventset(set);
}

SUBROUTINE(cleanup_eventset, CLEANUP_EVENTSET, const int *set, int *check) {
  *check = PAPI_cleanup_eventset(*set);
}

SUBROUTINE(destroy_eventset, DESTROY_EVENTSET, int *set, int *check) {
  *check = PAPI_destroy_eventset(set);
}

SUBROUTINE(assign_eventset_component, ASSIGN_EVENTSET_COMPONENT, const int *set,
           const int *component, int *check) {
  *check = PAPI_assign_eventset_component(*set, *component);
}

SUBROUTINE(add_event, ADD_EVENT, const int *set, const int *code, int *check) {
  *check = PAPI_add_event(*set, *code);
}

SUBROUTINE(add_named_event, ADD_NAMED_EVENT, const int *set, const char *name, int *check,
           text_length length) {
  *check = PAPI_add_named_event(*set, C_STRING(name, length, PAPI_HUGE_STR_LEN));
}

SUBROUTINE(add_events, ADD_EVENTS, const int *set, int *codes, const int *count, int *check) {
  *check = PAPI_add_events(*set, codes, *count);
}

SUBROUTINE(remove_event, REMOVE_EVENT, const int *set, const int *code, int *check) {
  *check = PAPI_remove_event(*set, *code);
}

SUBROUTINE(remove_named_event, REMOVE_NAMED_EVENT, const int *set, const char *name, int *check,
           text_length length) {
  *check = PAPI_remove_named_event(*set, C_STRING(name, length, PAPI_HUGE_STR_LEN));
}

SUBROUTINE(remove_events, REMOVE_EVENTS, const int *set, int *codes, const int *count, int *check) {
  *check = PAPI_remove_events(*set, codes, *count);
}

SUBROUTINE(list_events, LIST_EVENTS, const int *set, int *codes, int *count, int *check) {
  *check = PAPI_list_events(*set, codes, count);
}

SUBROUTINE(num_events, NUM_EVENTS, const int *set, int *count) {
  *count = PAPI_num_events(*set);
}

SUBROUTINE(state, STATE, const int *set, int *state, int *check) {
  *check = PAPI_state(*set, state);
}

SUBROUTINE(start, START, const int *set, int *check) {
  *check = PAPI_start(*set);
}

SUBROUTINE(read, READ, const int *set, long long *values, int *check) {
  *check = PAPI_read(*set, values);
}

SUBROUTINE(read_ts, READ_TS, const int *set, long long *values, long long *cycles, int *check) {
  *check = PAPI_read_ts(*set, values, cycles);
}

SUBROUTINE(accum, ACCUM, const int *set, long long *values, int *check) {
  *check = PAPI_accum(*set, values);
}

SUBROUTINE(reset, RESET, const int *set, int *check) {
  *check = PAPI_reset(*set);
}

SUBROUTINE(write, WRITE, const int *set, long long *values, int *check) {
  *check = PAPI_write(*set, values);
}

SUBROUTINE(stop, STOP, const int *set, long long *values, int *check) {
  *check = PAPI_stop(*set, values);
}

SUBROUTINE(query_event, QUERY_EVENT, const int *code, int *check) {
  *check = PAPI_query_event(*code);
}

SUBROUTINE(query_named_event, QUERY_NAMED_EVENT, const char *name, int *check, text_length length) {
  *check = PAPI_query_named_event(C_STRING(name, length, PAPI_HUGE_STR_LEN));
}

SUBROUTINE(enum_event, ENUM_EVENT, int *code, const int *modifier, int *check) {
  *check = PAPI_enum_event(code, *modifier);
}

SUBROUTINE(event_name_to_code, EVENT_NAME_TO_CODE, const char *name, int *code, int *check,
           text_length length) {
  *check = PAPI_event_name_to_code(C_STRING(name, length, PAPI_HUGE_STR_LEN), code);
}

SUBROUTINE(event_code_to_name, EVENT_CODE_TO_NAME, const int *code, char *name, int *check,
           text_length length) {
  char found[PAPI_MAX_STR_LEN] = "";
  *check = PAPI_event_code_to_name(*code, found);
  to_fortran(name, length, found);
}

/* This file has the newest version's struct, which begins as the older ones do. */
SUBROUTINE(get_event_info, GET_EVENT_INFO, const int *code, char *symbol, char *long_description,
           char *short_description, int *count, char *note, int *flags, int *check,
           text_length symbol_length, text_length long_length, text_length short_length,
           text_length note_length) {
  PAPI_event_info_t info;
  *check = PAPI_get_event_info(*code, &info);
  if (*check != PAPI_OK) return;
  to_fortran(symbol, symbol_length, info.symbol);
  to_fortran(long_description, long_length, info.long_descr);
  to_fortran(short_description, short_length, info.short_descr);
  to_fortran(note, note_length, info.note);
  *count = (int)info.count;
  (void)flags; /* PAPI leaves it alone too */
}
