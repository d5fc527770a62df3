// The files that --keep writes. Each appears whole, and takes no other file's place unasked.
#pragma once

#include <functional>
#include <string>

#include "support/descriptor.h"

namespace tare::cli::sampling {

class ExcerptFiles {
 public:
  // Writes to a descriptor, and gives 0 or a negative errno.
  using Contents = std::function<int(int fd)>;
  struct File {
    std::string path;
    uint64_t bytes = 0;
  };

  // Throws now what would keep it from writing later. With `overwrite`, the last file replaces the
  // one that is at `path` now.
  ExcerptFiles(std::string path, bool overwrite);

  // Beside the path, with the time and the label before its extension.
  File write_labelled(const std::string &label, const Contents &contents) const;
  // At the path, or beside it if another file has come there meanwhile.
  File write_last(const Contents &contents) const;

 private:
  std::string path_, real_path_;
  Descriptor replaced_;
};

}  // namespace tare::cli::sampling
