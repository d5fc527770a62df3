#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "doctor/validation/reports.h"
#include "support/table.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::validation {
namespace {

const char *label_of(Verdict verdict) {
  if (verdict == Verdict::not_checked) return "unsure";
  return verdict == Verdict::passed ? "ok" : "FAILED";
}

std::string cell(std::optional<int64_t> count) {
  return count ? with_commas(*count) : "-";
}

std::string allowed_range(const Check &one) {
  if (one.expected && std::abs(one.least + one.most - 2 * *one.expected) <= 1) {
    return "+-" + with_commas(one.most - *one.expected);
  }
  return short_count(static_cast<double>(one.least)) + ".." +
         short_count(static_cast<double>(one.most));
}

// The check that stands for those that passed: the one in which the preset had most to count.
const Check *most_telling_check(const PresetResult &preset) {
  const Check *best = nullptr;
  for (const Check &one : preset.checks) {
    if (one.verdict != Verdict::passed || one.least <= 0) continue;
    if (!best || one.least > best->least) best = &one;
  }
  return best;
}

bool never_counts(const PresetResult &preset) {
  return std::all_of(preset.checks.begin(), preset.checks.end(),
                     [](const Check &one) { return one.counted.value_or(0) == 0; });
}

std::string table_of(const CoreResult &core, bool every_check) {
  Table table({{"", Align::left},
               {"preset", Align::left},
               {"kernel", Align::left},
               {"expected", Align::right},
               {"counted", Align::right},
               {"allowed", Align::left}});
  for (const PresetResult &preset : core.presets) {
    if (preset.verdict == Verdict::failed && preset.checks.empty()) {
      table.add({label_of(preset.verdict), preset.name, "(see below)", "some", "0"});
    }
    const Check *most_telling = most_telling_check(preset);
    for (const Check &one : preset.checks) {
      const bool stands_out = one.verdict != Verdict::passed || &one == most_telling;
      if (!one.counted || !(every_check || stands_out)) continue;
      table.add({label_of(one.verdict), preset.name, one.kernel, cell(one.expected),
                 cell(one.counted), allowed_range(one)});
      if (!every_check && never_counts(preset)) break;
    }
  }
  return table.render();
}

std::string explained(const char *reason, const std::string &cause) {
  return as_sentence(cause.empty() ? reason : fmt::format("{}: {}", reason, cause));
}

// Names that share a reason share a paragraph.
std::string notes_on(const CoreResult &core) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> notes;
  const auto note = [&notes](const char *heading, const std::string &why, const std::string &name) {
    std::vector<std::string> &names = notes[{heading, why}];
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  };
  for (const PresetResult &preset : core.presets) {
    if (*preset.reason) {
      note(preset.verdict == Verdict::failed ? "FAILED" : "Not checked",
           explained(preset.reason, preset.cause), preset.name);
    }
    for (const Check &one : preset.checks) {
      if (!*one.reason) continue;
      note(one.counted ? "Unsure of" : "Not run", as_sentence(one.reason), one.kernel);
    }
  }
  std::string text;
  for (const auto &[key, names] : notes) {
    text += '\n' + paragraph(fmt::format("{} {}: {}", key.first, join(names, ", "), key.second));
  }
  return text;
}

std::string summary_of(const Validation &validation) {
  if (validation.verdict() == Verdict::not_checked) {
    return paragraph("Nothing could be checked. `tare doctor` says what can be done about that.");
  }
  return fmt::format("Presets: {} passed, {} failed, {} not checked.\n",
                     validation.count(Verdict::passed), validation.count(Verdict::failed),
                     validation.count(Verdict::not_checked)) +
         paragraph(fmt::format("{}Please attach the output of `tare doctor --validate --json` to a "
                               "report in tare's tracker.",
                               validation.verdict() == Verdict::failed
                                   ? "Do not trust those that failed on this machine. "
                                   : ""));
}

}  // namespace

std::string as_text(const Validation &validation, const tare_machine &machine, bool every_check) {
  std::string text;
  if (*validation.reason)
    text = paragraph(fmt::format("No kernel was run: {}.", validation.reason));
  for (const CoreResult &core : validation.cores) {
    const std::string title =
        fmt::format("{} ({}), PMU {}", *machine.cpu_name ? machine.cpu_name : machine.cpu_vendor,
                    machine.cpu_id, core.pmu);
    if (*core.reason) {
      text += paragraph(title + ": " + explained(core.reason, core.cause)) + '\n';
    } else {
      text += paragraph(title) + '\n' + table_of(core, every_check) + notes_on(core) + '\n';
    }
  }
  return text + summary_of(validation);
}

}  // namespace tare::cli::validation
