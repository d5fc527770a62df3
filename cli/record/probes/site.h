#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "record/probes/instruction.h"

namespace tare::cli::probes {

// An instruction to probe. Addresses are the file's own, as objdump shows them.
struct Site {
  uint64_t address;
  Handling handling;
  std::string purpose;     // for a listing
  uint64_t semaphore = 0;  // a static probe's counter, which makes the program reach the site
  std::vector<std::string> arguments = {};  // where each is, as a static probe's note says so
};

// All the places at which a request begins and ends.
struct Sites {
  std::vector<Site> begins, ends;
  bool same_frame = false;           // as in struct tare_probes
  std::vector<std::string> caveats;  // sentences on what these probes cannot see
};

}  // namespace tare::cli::probes
