/* Counts 1,000 page faults, and says which library did. It uses the structs that differ between
 * versions, each with a guard after it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <papi.h>
#include <stdio.h>
#include <string.h>

#include "touch.h"

int main(void) {
  int set = PAPI_NULL, code;
  long long faults;
  struct {
    PAPI_event_info_t info;
    char guard[32768];
  } event;
  memset(&event, 'g', sizeof event);
  if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT) return puts("refused"), 1;
  if (PAPI_event_name_to_code("perf::PAGE-FAULTS", &code) || PAPI_get_event_info(code, &event.info))
    return 2;
  for (size_t i = 0; i < sizeof event.guard; i++)
    if (event.guard[i] != 'g') return 3;
  if (PAPI_get_component_info(1)->CmpIdx != 1) return 4;
  if (PAPI_create_eventset(&set) || PAPI_add_event(set, code) || PAPI_start(set)) return 5;
  touch(1000);
  if (PAPI_stop(set, &faults)) return 6;
  Dl_info library;
  printf("%lld %s\n", faults,
         dladdr(PAPI_strerror(PAPI_EINVAL), &library) ? library.dli_fname : "?");
  return 0;
}
