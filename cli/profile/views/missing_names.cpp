#include "profile/views/missing_names.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::profile {
namespace {

std::string some_files(std::vector<std::string> names) {
  constexpr size_t most_named = 3;
  if (names.size() > most_named) {
    const std::string others = quantity(names.size() - most_named, "other file");
    names.resize(most_named);
    names.push_back(others);
  }
  if (names.size() == 1) return names[0];
  return join({names.begin(), names.end() - 1}, ", ") + " and " + names.back();
}

// `names` are of all the binaries of which the same is true, `first` included.
std::string note_on(const MissingNames &first, const std::vector<std::string> &names) {
  if (first.binary == Code::unmapped)
    return "Some samples are outside any recorded mapping, and are shown as addresses.";
  if (first.binary == Code::remapped) {
    return "Some batched samples have no time of their own, and their addresses held other code "
           "since the drain before. They are shown as addresses in [remapped]. Record with "
           "--unbatched to name them.";
  }
  const bool is_one = names.size() == 1;
  if (first.problem.empty()) {
    return fmt::format(
        "{} {} stripped, so functions that are not exported are shown as addresses. Install debug "
        "files, or name their folder in TARE_DEBUG_PATH.",
        is_one ? first.identity.path : some_files(names), is_one ? "is" : "are");
  }
  std::string note = fmt::format(
      "{} {}, so it is shown as {}.",
      first.binary == Code::kernel ? "The kernel" : first.identity.path, first.problem,
      first.identity.kind == Identity::Kind::file ? "offsets in the file" : "addresses");
  if (!is_one) note += " The same goes for " + some_files({names.begin() + 1, names.end()}) + '.';
  return note;
}

bool have_one_reason(const MissingNames &a, const MissingNames &b) {
  const auto own_note = [](const MissingNames &each) {
    return each.binary == Code::unmapped || each.binary == Code::remapped ? each.binary : none;
  };
  return own_note(a) == own_note(b) && a.problem == b.problem && a.identity.kind == b.identity.kind;
}

}  // namespace

std::optional<MissingNames> why_names_are_missing(const Profile &profile, Index binary) {
  Binary &own = profile.binary(binary);
  if (own.problem().empty() && !(own.identity().kind == Identity::Kind::file && own.is_stripped()))
    return std::nullopt;
  return MissingNames{binary, own.identity(), own.short_name(), own.problem()};
}

std::vector<std::string> notes_on(const std::vector<MissingNames> &binaries) {
  std::vector<std::pair<const MissingNames *, std::vector<std::string>>> reasons;
  for (const MissingNames &binary : binaries) {
    auto reason = std::find_if(reasons.begin(), reasons.end(), [&](const auto &each) {
      return have_one_reason(*each.first, binary);
    });
    if (reason == reasons.end()) reason = reasons.insert(reason, {&binary, {}});
    std::vector<std::string> &names = reason->second;
    if (std::find(names.begin(), names.end(), binary.short_name) == names.end())
      names.push_back(binary.short_name);
  }
  std::vector<std::string> notes;
  notes.reserve(reasons.size());
  for (const auto &[first, names] : reasons) notes.push_back(note_on(*first, names));
  return notes;
}

}  // namespace tare::cli::profile
