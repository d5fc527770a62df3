/* What must hold for any input to a parser. The fuzzers and the seeded property tests share these.
 * Each returns the property that failed, or NULL. */
#ifndef TARE_TESTS_FUZZ_CHECKS_H
#define TARE_TESTS_FUZZ_CHECKS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *check_names(const char *data, size_t size);
const char *check_formula(const char *data, size_t size);
const char *check_preset_file(const char *data, size_t size);
const char *check_recording(const char *data, size_t size);
const char *check_ring(const char *data, size_t size);
const char *check_region_file(const char *data, size_t size);

#ifdef __cplusplus
}
#endif

#endif
