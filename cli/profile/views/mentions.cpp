#include "profile/views/mentions.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::profile {
namespace {

// Binaries that lack names for one reason.
struct Lack {
  std::string problem;  // empty if they are stripped
  Identity::Kind kind;
  std::string first_path;
  std::vector<std::string> names;
};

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

std::string note_on(const Lack &lack) {
  const bool is_one = lack.names.size() == 1;
  if (lack.problem.empty()) {
    return fmt::format(
        "{} {} stripped, so functions that are not exported are shown as addresses. Install debug "
        "files, or name their folder in TARE_DEBUG_PATH.",
        is_one ? lack.first_path : some_files(lack.names), is_one ? "is" : "are");
  }
  const std::string note =
      fmt::format("{} {}, so it is shown as {}.", lack.first_path, lack.problem,
                  lack.kind == Identity::Kind::file ? "offsets in the file" : "addresses");
  if (is_one) return note;
  return fmt::format("{} The same goes for {}.", note,
                     some_files({lack.names.begin() + 1, lack.names.end()}));
}

}  // namespace

const std::string &Mentions::name(Index function) {
  const Function &known = profile_.function(function);
  if (!known.named &&
      std::find(with_unnamed_.begin(), with_unnamed_.end(), known.binary) == with_unnamed_.end())
    with_unnamed_.push_back(known.binary);
  return known.name;
}

void Mentions::add_all_samples() {
  for (const Thread &thread : profile_.threads) {
    for (const Sample &sample : thread.samples) {
      name(profile_.function_of(sample.place));
      name(profile_.owner_of(sample));
    }
  }
}

std::vector<std::string> Mentions::notes() const {
  std::vector<std::string> notes;
  std::vector<Lack> lacks;
  for (const Index index : with_unnamed_) {
    Binary &binary = profile_.binary(index);
    const Identity &identity = binary.identity();
    if (index == Code::unmapped) {
      notes.emplace_back(
          "Some samples are outside any recorded mapping, and are shown as addresses.");
    } else if (index == Code::remapped) {
      notes.emplace_back(
          "Some batched samples have no time of their own, and their addresses held other code "
          "since the drain before. They are shown as addresses in [remapped]. Record with "
          "--unbatched to name them.");
    } else if (!binary.problem().empty() ||
               (identity.kind == Identity::Kind::file && binary.is_stripped())) {
      auto lack = std::find_if(lacks.begin(), lacks.end(), [&](const Lack &each) {
        return each.problem == binary.problem() && each.kind == identity.kind;
      });
      if (lack == lacks.end()) {
        const std::string path = index == Code::kernel ? "The kernel" : identity.path;
        lack = lacks.insert(lack, {binary.problem(), identity.kind, path, {}});
      }
      const std::string name = binary.short_name();
      if (std::find(lack->names.begin(), lack->names.end(), name) == lack->names.end())
        lack->names.push_back(name);
    }
  }
  for (const Lack &lack : lacks) notes.push_back(note_on(lack));
  return notes;
}

std::vector<Index> functions_in(const Profile &profile, Index stack) {
  const std::vector<Frame> &frames = profile.code.frames();
  std::vector<Index> functions;
  for (Index frame = stack; frame != none; frame = frames[frame].caller)
    functions.push_back(profile.function_of(frames[frame].place));
  return functions;
}

}  // namespace tare::cli::profile
