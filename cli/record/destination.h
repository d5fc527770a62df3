// The file that a recording goes to. An earlier one is kept until the new one is really under way.
#pragma once

#include <cstdint>
#include <string>

#include "support/descriptor.h"

namespace tare::cli::sampling {

class Destination {
 public:
  Destination(std::string path, bool overwrite);
  Destination(const Destination &) = delete;
  Destination &operator=(const Destination &) = delete;
  // Removes a file that was made here, unless keep() was called.
  ~Destination();

  int fd() const { return file_.get(); }
  uint64_t bytes() const;

  void keep();

 private:
  std::string path_;
  std::string draft_;
  Descriptor file_, replaced_;
};

}  // namespace tare::cli::sampling
