// What a preset should count in one turn of a kernel, and how far off it may be.
#pragma once

#include <optional>
#include <string_view>

namespace tare::cli::validation {

struct Tolerance {
  const char *name;
  double low, high;  // factors
  // A margin, as a share of Answer::work. Factors alone would give an answer of zero no margin.
  double slack;
};

namespace tolerances {
// An interrupt adds an instruction and a branch on x86, so even these are not always equal.
constexpr Tolerance exact = {"exact", 1, 1, 0.001};
constexpr Tolerance close = {"close", 0.9, 1.25, 0.02};
constexpr Tolerance cycles = {"cycles", 0.9, 2, 0.02};
constexpr Tolerance clock = {"clock", 0.8, 1.25, 0};
constexpr Tolerance loose = {"loose", 0.5, 2.5, 0.2};
constexpr Tolerance wide = {"wide", 0.5, 8, 0.2};
constexpr Tolerance code = {"code", 0.5, 32, 0.2};
constexpr Tolerance bounds = {"bounds", 1, 1, 0.2};
}  // namespace tolerances

struct Answer {
  Answer(double count, const Tolerance &allowed, double work_done)
      : expected(count), least(count), most(count), tolerance(allowed), work(work_done) {}

  std::optional<double> expected;  // none if only bounds are known
  double least, most;              // a range, where correct counters differ between CPUs
  Tolerance tolerance;
  double work;               // the instructions or accesses in a turn
  bool is_per_tick = false;  // the answer is per tick of the constant clock, not per turn
  const char *doubt = "";    // why a right counter may disagree
};

// On some CPUs a preset counts more than its name says, and its description then tells what. The
// answers depend on those words. tests/data/validation_words.txt lists which descriptions have
// which.
struct Preset {
  std::string_view name;  // without PAPI_
  std::string_view description;
  std::string_view vendor;  // as in tare_machine

  bool says(std::string_view words) const {
    return description.find(words) != std::string_view::npos;
  }
};

}  // namespace tare::cli::validation
