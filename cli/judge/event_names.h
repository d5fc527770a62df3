// What an event's name says: which event it is, and whether its count repeats itself.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tare::cli::judge {

// What is measured without a counter.
constexpr const char *elapsed = "elapsed", *cpu_time = "cpu-time", *peak_memory = "peak-memory";
// The CPU time of a region.
constexpr const char *task_clock = "task-clock";

// Case matters in modifiers, where h is not H.
bool differ_only_in_case(const std::string &a, const std::string &b);

// The one of `known` that `typed` names: in any case, by an alias, or by the same encoding.
std::optional<size_t> find_spelling(const std::vector<std::string> &known,
                                    const std::string &typed);

bool counts_cycles(const std::string &name);

// By how much two runs that do the same work may differ in this count. Nothing for a time, or for
// another event that depends on the state of the machine.
std::optional<double> slack_if_repeatable(const std::string &name);

}  // namespace tare::cli::judge
