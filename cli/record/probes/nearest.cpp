#include "record/probes/nearest.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <tuple>

#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::probes {

std::string nearest_names(std::string_view typed, const std::vector<std::string> &known) {
  constexpr size_t most = 5, most_edits = 2;
  const auto last_part = [](std::string_view name) { return name.substr(name.rfind(':') + 1); };
  const std::string sought(last_part(typed.substr(0, typed.find('('))));
  std::set<std::tuple<size_t, std::string_view>> near;
  for (const std::string &name : known) {
    const std::string last(last_part(name));
    const size_t extra =
        std::max(last.size(), sought.size()) - std::min(last.size(), sought.size());
    const bool is_misspelt = extra <= most_edits && !did_you_mean(sought, {last}).empty();
    if (is_misspelt || (sought.size() > 2 && strcasestr(last.c_str(), sought.c_str())))
      near.emplace(extra, name);
  }
  std::vector<std::string> names;
  for (const auto &[extra, name] : near)
    if (names.size() < most) names.emplace_back(name);
  return names.empty() ? "" : " The nearest names are:" + listed(names);
}

std::string listed(const std::vector<std::string> &names) {
  constexpr size_t most = 12, widest = 200;
  std::string lines;
  for (size_t i = 0; i < std::min(most, names.size()); i++)
    lines += "\n  " + fitted(names[i], widest);
  return names.size() > most ? fmt::format("{}\n  and {} more", lines, names.size() - most) : lines;
}

}  // namespace tare::cli::probes
