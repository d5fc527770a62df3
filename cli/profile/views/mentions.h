// The functions and waits that a view has shown, so that its notes are about those and no others.
#pragma once

#include <string>
#include <vector>

#include "profile/views/missing_names.h"

namespace tare::cli::profile {

class Mentions {
 public:
  explicit Mentions(const Profile &profile) : profile_(profile) {}

  const std::string &name(Index function);
  // For an export, which has every sample.
  void add_all_samples();

  void add_wait(const Wait &wait) { has_blocking_ |= !wait.preempted; }
  bool has_blocking() const { return has_blocking_; }

  // In the order of their first mention.
  std::vector<MissingNames> nameless() const;

 private:
  const Profile &profile_;
  std::vector<Index> with_unnamed_;  // binaries
  bool has_blocking_ = false;
};

// The functions of a stack, the innermost first.
std::vector<Index> functions_in(const Profile &profile, Index stack);

}  // namespace tare::cli::profile
