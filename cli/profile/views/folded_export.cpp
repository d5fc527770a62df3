#include <fmt/format.h>

#include <map>
#include <unordered_map>

#include "profile/views/exports.h"
#include "profile/views/mentions.h"
#include "profile/views/sample_total.h"
#include "support/text.h"

namespace tare::cli::profile {
namespace {

// The format has no quoting, so its separators are spelt out.
std::string frame_text(const std::string &name) {
  std::string text;
  for (const char letter : terminal_safe(name)) {
    text += letter == ';' ? std::string_view("\\x3b") : std::string_view(&letter, 1);
  }
  return text;
}

}  // namespace

void export_folded(Profile &profile, ExportFile &file) {
  std::vector<std::string> names;
  for (const Function &function : profile.functions()) {
    names.push_back(frame_text(function.name) + (function.binary == Code::kernel ? "_[k]" : ""));
  }
  std::map<std::string, uint64_t> lines;
  for (const Thread &thread : profile.threads) {
    std::unordered_map<Index, uint64_t> weights;
    for (const Sample &sample : thread.samples) weights[sample.stack] += sample.weight;
    for (const auto &[stack, weight] : weights) {
      const std::vector<Index> inward = functions_in(profile, stack);
      std::string line = thread.name.empty() ? "[unnamed]" : frame_text(thread.name);
      for (auto function = inward.rbegin(); function != inward.rend(); ++function)
        line += ';' + names[*function];
      lines[line] += weight;
    }
  }
  if (const uint64_t unsampled = sample_total_of(profile).unsampled)
    lines[fmt::format("[any thread];{}", unsampled_name)] += unsampled;
  for (const auto &[line, weight] : lines) file.write(fmt::format("{} {}\n", line, weight));
}

}  // namespace tare::cli::profile
