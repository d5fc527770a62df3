#pragma once

#include <optional>
#include <string>

#include "support/catalog.h"

namespace tare::cli::listing {

// Whether the entry belongs in the list proper: it counts here, or encodes for the CPU asked about.
inline bool is_usable(const Entry &entry) {
  return entry.availability == TARE_AVAILABLE || entry.availability == TARE_ELSEWHERE;
}

// Without `with_unusable`, such entries are only summed up by cause.
// The kernel numbers a PMU when it finds one, and the wall clock is no PMU.
inline std::optional<uint64_t> kernel_type(const tare_operand &operand) {
  return operand.type > INT32_MAX ? std::nullopt : std::optional(operand.type);
}

std::string as_text(const Catalog &catalog, const std::optional<std::string> &cpu,
                    bool with_unusable);
std::string as_json(const Catalog &catalog, const std::optional<std::string> &cpu);
std::string as_names(const Catalog &catalog, bool with_unusable);

std::string cpu_model_names();
std::string cpu_models_as_text();
std::string cpu_models_as_json();

}  // namespace tare::cli::listing
