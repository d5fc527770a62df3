#pragma once

#include <string>

#include "support/descriptor.h"

namespace tare::cli {

// A new folder in TMPDIR, which is removed with all that it holds.
class ScratchFolder {
 public:
  // Its name is tare-COMMAND-XXXXXX.
  explicit ScratchFolder(const std::string &command);
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder();

  const std::string &path() const { return path_; }
  bool is_empty() const;
  void clear() const;

  // A file without a name, to which every write is appended.
  Descriptor new_file() const;

 private:
  std::string path_;
};

}  // namespace tare::cli
