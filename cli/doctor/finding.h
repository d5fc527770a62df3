#pragma once

#include <tare/machine.h>

#include <cstdint>
#include <string>
#include <vector>

namespace tare::cli::doctor {

enum class Verdict : uint8_t {
  ok,
  limited,  // something is absent or restricted, and what remains is right
  failed    // nothing can be counted, or a count is wrong
};

struct Remedy {
  std::string purpose;
  std::string command;
};

struct Finding {
  const char *topic;
  Verdict verdict;
  std::string text;
  std::vector<Remedy> remedies = {};
};

// What the machine has, and what this process may do with it.
std::vector<Finding> examine_hardware(const tare_machine &machine);
std::vector<Finding> examine_permissions(const tare_machine &machine);
std::vector<Finding> examine_tracing(const tare_machine &machine);
// Counts work whose size is known.
std::vector<Finding> check_counts();

std::string as_text(const std::vector<Finding> &findings);
std::string as_json(const std::vector<Finding> &findings, const tare_machine &machine);

bool is_healthy(const std::vector<Finding> &findings);

}  // namespace tare::cli::doctor
