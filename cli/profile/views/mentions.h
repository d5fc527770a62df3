// The functions that a view has shown, so that its notes are about those and no others.
#pragma once

#include <string>
#include <vector>

#include "profile/names/profile.h"

namespace tare::cli::profile {

class Mentions {
 public:
  explicit Mentions(const Profile &profile) : profile_(profile) {}

  const std::string &name(Index function);
  // For an export, which has every sample.
  void add_all_samples();

  // Why some of them have no names: a sentence for each reason, however many files it is true of.
  std::vector<std::string> notes() const;

 private:
  const Profile &profile_;
  std::vector<Index> with_unnamed_;  // binaries, in the order of their first mention
};

// The functions of a stack, the innermost first.
std::vector<Index> functions_in(const Profile &profile, Index stack);

}  // namespace tare::cli::profile
