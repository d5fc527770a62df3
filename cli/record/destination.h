// The file that a recording goes to. An earlier one is kept until the new one is really under way.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "support/draft_file.h"

namespace tare::cli::sampling {

class Destination {
 public:
  Destination(std::string path, bool overwrite);
  Destination(const Destination &) = delete;
  Destination &operator=(const Destination &) = delete;
  // Removes a file that was made here, unless keep() was called.
  ~Destination();

  int fd() const { return file().get(); }
  uint64_t bytes() const;

  void keep();

 private:
  const Descriptor &file() const { return draft_ ? draft_->file() : file_; }

  std::string path_;
  bool removes_path_ = false;
  std::optional<DraftFile> draft_;  // in place of file_, if there is a file to replace
  Descriptor file_, replaced_;
};

}  // namespace tare::cli::sampling
