// The names that a recording keeps for generated code, as they were at each moment.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "profile/load/address_space.h"
#include "profile/load/recording.h"

namespace tare::cli::profile {

class GeneratedNames {
 public:
  // Reads the recording separately, because a name may be written long after its samples.
  explicit GeneratedNames(const std::string &path);

  // Equal names are the same string. Null if there is none. Times should not fall between calls.
  const std::string *at(int pid, uint64_t address, uint64_t time);

 private:
  struct Named {
    uint64_t end;
    const std::string *name;
  };
  struct Change {
    uint64_t since;
    int pid;
    uint64_t start;
    Named range;
  };

  std::unordered_set<std::string> names_;
  std::vector<Change> changes_;  // in order of time
  size_t applied_ = 0;
  std::unordered_map<int, AddressSpace<Named>> spaces_;
};

}  // namespace tare::cli::profile
