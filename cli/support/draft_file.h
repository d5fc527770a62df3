// A file that is written under a hidden name, and gets its real one when it is ready.
#pragma once

#include <fcntl.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string>

#include "support/clock.h"
#include "support/descriptor.h"

namespace tare::cli {

// It is removed unless it has been given a name.
class DraftFile {
 public:
  // Makes it in the folder of `goal`. If that fails, file() is empty and errno says why.
  // mkostemp() is of no use here, as it takes no mode.
  explicit DraftFile(const std::string &goal, mode_t mode = 0600) {
    int64_t number = now_ns(CLOCK_REALTIME);
    do {
      const std::string name = ".tare-draft." + std::to_string(number++);
      path_ = std::filesystem::path(goal).replace_filename(name);
      file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    } while (!file_ && errno == EEXIST);
    if (!file_) path_.clear();
  }
  DraftFile(const DraftFile &) = delete;
  DraftFile &operator=(const DraftFile &) = delete;
  ~DraftFile() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  const Descriptor &file() const { return file_; }

  // These two return false and set errno if they fail. The second gives EEXIST if `path` is taken.
  bool replace(const std::string &path) {
    if (rename(path_.c_str(), path.c_str()) < 0) return false;
    path_.clear();
    return true;
  }

  bool take_name(const std::string &path) {
    if (renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) == 0) {
      path_.clear();
      return true;
    }
    // NFS can only link. Some file systems can do neither, so an empty file reserves the name.
    if (errno != EEXIST && link(path_.c_str(), path.c_str()) == 0) return true;
    if (errno == EEXIST) return false;
    const Descriptor reserved(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    return reserved && replace(path);
  }

 private:
  std::string path_;
  Descriptor file_;
};

}  // namespace tare::cli
