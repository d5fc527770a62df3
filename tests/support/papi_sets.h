// What the tests of the drop-in libpapi share.
#ifndef TARE_TESTS_PAPI_SETS_H
#define TARE_TESTS_PAPI_SETS_H

#include <papi.h>

#include "support/sets.h"

namespace support {

using Counts = std::vector<long long>;

// Initialises the library for as long as it lasts.
struct PapiLibrary {
  PapiLibrary() { EXPECT_EQ(PAPI_library_init(PAPI_VER_CURRENT), int{PAPI_VER_CURRENT}); }
  PapiLibrary(const PapiLibrary &) = delete;
  PapiLibrary &operator=(const PapiLibrary &) = delete;
  ~PapiLibrary() { PAPI_shutdown(); }
};

inline int code_of(const char *name) {
  int code = 0;
  EXPECT_OK(PAPI_event_name_to_code(name, &code)) << name;
  return code;
}

inline int papi_set(Words names) {
  int set = PAPI_NULL;
  EXPECT_OK(PAPI_create_eventset(&set));
  EXPECT_OK(PAPI_assign_eventset_component(set, 0));
  for (const char *name : names) EXPECT_OK(PAPI_add_named_event(set, name)) << name;
  return set;
}

// Runs `work` between a start and a stop.
template <typename Work>
Counts papi_count(int set, Work work) {
  Counts counts(PAPI_num_events(set), -1);
  const int started = PAPI_start(set);
  work();
  const int stopped = PAPI_stop(set, counts.data());
  EXPECT_OK(started);
  EXPECT_OK(stopped);
  return counts;
}

inline int papi_state(int set) {
  int state = 0;
  EXPECT_OK(PAPI_state(set, &state));
  return state;
}

inline int set_domain(int set, int domain) {
  PAPI_option_t option{};
  option.domain = {0, set, domain};
  return PAPI_set_opt(PAPI_DOMAIN, &option);
}

}  // namespace support

#endif
