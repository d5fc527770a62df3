#include "profile/requests/event_names.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string_view>

#include "support/text.h"

namespace tare::cli::profile {
namespace {

using Words = std::initializer_list<std::string_view>;

std::string in_lower_case(std::string text) {
  for (char &letter : text) letter = std::tolower(static_cast<unsigned char>(letter));
  return text;
}

// Leaves aside its PMU and its modifiers, as in cpu/cycles/u and skl::INST_RETIRED:ANY_P.
bool is_one_of(const std::string &event, Words names) {
  std::string plain = in_lower_case(event);
  if (const size_t pmu = plain.find("::"); pmu != std::string::npos) plain.erase(0, pmu + 2);
  if (const size_t pmu = plain.find('/'); pmu != std::string::npos) plain.erase(0, pmu + 1);
  plain.resize(std::min(plain.find_first_of(":/,"), plain.size()));
  return std::find(names.begin(), names.end(), plain) != names.end();
}

bool has_modifier(std::string event, char modifier) {
  std::replace(event.begin(), event.end(), '/', ':');
  const std::vector<std::string_view> parts = split(event, ':');
  return std::any_of(parts.begin() + 1, parts.end(), [&](std::string_view part) {
    if (part.size() == 3 && part.substr(1) == "=1") part.remove_suffix(2);
    return part.find_first_not_of("ukhpGHID") == std::string_view::npos &&
           part.find(modifier) != std::string_view::npos;
  });
}

}  // namespace

bool counts_cycles(const std::string &event) {
  const std::string lower = in_lower_case(event);
  const auto says = [&](const char *word) { return lower.find(word) != std::string::npos; };
  return is_one_of(event, {"cycles", "cpu-cycles", "ref-cycles", "cpu_cycles"}) ||
         says("tot_cyc") || says("clk_unhalted") || says("unhalted_core_cycles") ||
         says("cycles_not_in_halt");
}

bool counts_instructions(const std::string &event) {
  return is_one_of(event, {"instructions", "inst_retired", "inst_retired.any", "inst_retired.any_p",
                           "instruction_retired", "instructions_retired", "retired_instructions",
                           "ex_ret_instr", "papi_tot_ins"});
}

bool counts_page_faults(const std::string &event) {
  return is_one_of(event, {"page-faults", "faults", "minor-faults"});
}

bool counts_user_mode(const std::string &event) {
  return has_modifier(event, 'u') || !has_modifier(event, 'k');
}

bool counts_kernel_mode(const std::string &event) {
  return has_modifier(event, 'k');
}

}  // namespace tare::cli::profile
