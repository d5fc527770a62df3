#ifndef TARE_TESTS_PAPI_TEST_H
#define TARE_TESTS_PAPI_TEST_H

#include "software_test.h"
#include "support/papi_sets.h"

namespace support {

class PapiTest : public SoftwareTest {
  PapiLibrary library_;
};

inline Counts count_pages(int set, int64_t pages) {
  return papi_count(set, [pages] { touch_pages(pages); });
}

}  // namespace support

#endif
