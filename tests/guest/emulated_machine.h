// What tools/guest says about the machine that it emulates. All is false on real hardware.
#ifndef TARE_TESTS_EMULATED_MACHINE_H
#define TARE_TESTS_EMULATED_MACHINE_H

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

namespace support {

inline bool variable_is(const char *name, std::string_view expected) {
  const char *value = getenv(name);
  return value != nullptr && value == expected;
}

inline bool is_emulated() {
  return variable_is("TARE_TEST_GUEST", "1");
}

// The names are those of --machine.
inline bool emulates(std::initializer_list<std::string_view> machines) {
  return std::any_of(machines.begin(), machines.end(),
                     [](std::string_view name) { return variable_is("TARE_TEST_MACHINE", name); });
}

inline bool emulates_intel() {
  return emulates({"skylake", "icelake", "alderlake"});
}

inline bool emulates_amd() {
  return emulates({"zen2", "zen4"});
}

inline bool emulates_kvm() {
  return variable_is("TARE_TEST_LIKE_KVM", "1");
}

// The other x86 machines pass for real ones.
inline bool emulates_a_guest() {
  return emulates({"arm64"}) || emulates_kvm();
}

inline bool emulates_pebs() {
  return emulates_intel() && !emulates_kvm();
}

// What writing a record adds to a count of cycles.
constexpr int64_t kEmulatedPebsCycles = 232;

}  // namespace support

#endif
