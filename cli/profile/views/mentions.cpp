#include "profile/views/mentions.h"

#include <algorithm>

namespace tare::cli::profile {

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

std::vector<MissingNames> Mentions::nameless() const {
  std::vector<MissingNames> binaries;
  for (const Index binary : with_unnamed_) {
    if (std::optional<MissingNames> why = why_names_are_missing(profile_, binary))
      binaries.push_back(std::move(*why));
  }
  return binaries;
}

std::vector<Index> functions_in(const Profile &profile, Index stack) {
  const std::vector<Frame> &frames = profile.code.frames();
  std::vector<Index> functions;
  for (Index frame = stack; frame != none; frame = frames[frame].caller)
    functions.push_back(profile.function_of(frames[frame].place));
  return functions;
}

}  // namespace tare::cli::profile
