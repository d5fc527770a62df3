#include "doctor/validation/core.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

namespace tare::cli::validation {
namespace {

size_t bytes_in(const std::string &text) {
  char *unit = nullptr;
  const size_t number = std::strtoul(text.c_str(), &unit, 10);
  return *unit == 'K' ? number << 10 : number;
}

bool lists(std::string_view cpus, int cpu) {
  for (const std::string_view part : split(cpus, ',')) {
    const std::string range(part);
    char *rest = nullptr;
    const long first = std::strtol(range.c_str(), &rest, 10);
    const long last = *rest == '-' ? std::strtol(rest + 1, nullptr, 10) : first;
    if (first <= cpu && cpu <= last) return true;
  }
  return false;
}

}  // namespace

Caches caches_of(int cpu) {
  Caches caches;
  for (int index = 0;; index++) {
    const auto fact = [&](const char *name) {
      return first_line_of(
          fmt::format("/sys/devices/system/cpu/cpu{}/cache/index{}/{}", cpu, index, name));
    };
    const std::string level = fact("level");
    if (level.empty()) return caches;
    const size_t size = bytes_in(fact("size"));
    if (fact("type") == "Instruction") {
      if (level == "1") caches.l1_code = size;
    } else if (level == "1") {
      caches.l1_data = size;
      caches.line = std::max(caches.line, bytes_in(fact("coherency_line_size")));
    } else if (level == "2") {
      caches.l2 = size;
    } else if (level == "3") {
      caches.l3 = size;
    }
  }
}

CpuPinner::CpuPinner() {
  if (sched_getaffinity(0, sizeof allowed_, allowed_.data()) < 0) {
    throw os_error("cannot tell which CPUs this process may use");
  }
}

CpuPinner::~CpuPinner() {
  sched_setaffinity(0, sizeof allowed_, allowed_.data());
}

bool CpuPinner::stay_on(int cpu) const {
  if (!CPU_ISSET_S(cpu, sizeof allowed_, allowed_.data())) return false;
  Mask only = {};
  CPU_SET_S(cpu, sizeof only, only.data());
  return sched_setaffinity(0, sizeof only, only.data()) == 0;
}

std::optional<int> CpuPinner::stay_on_one_of(std::string_view cpus) const {
  const auto settles_on = [&](int cpu) {
    return (cpus.empty() || lists(cpus, cpu)) && stay_on(cpu);
  };
  // The scheduler chose the present one, so it is likely the least busy.
  const int present = sched_getcpu();
  if (present >= 0 && settles_on(present)) return present;
  for (int cpu = 0; cpu < static_cast<int>(8 * sizeof allowed_); cpu++) {
    if (settles_on(cpu)) return cpu;
  }
  return {};
}

}  // namespace tare::cli::validation
