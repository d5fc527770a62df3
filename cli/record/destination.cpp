#include "record/destination.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "record/claim.h"
#include "support/errors.h"

namespace tare::cli::sampling {

// Samples can hold registers and addresses, so only the owner may read them.
Destination::Destination(std::string path, bool overwrite) : path_(std::move(path)) {
  if (path_ == "-") {
    throw UsageError(
        "a recording cannot go to standard output, which the program shares. Give -o the name of "
        "a file or a named pipe; ./- is a file named -.");
  }
  struct stat earlier {};
  if (stat(path_.c_str(), &earlier) < 0) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file_ && errno == EEXIST) throw exists_error(path_);
    if (file_) draft_ = path_;
  } else if (!S_ISREG(earlier.st_mode) || earlier.st_size == 0) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    replaced_ = claim_to_replace(path_, overwrite);
    std::string draft = path_ + ".XXXXXX";
    file_ = Descriptor(mkostemp(draft.data(), O_CLOEXEC));
    if (file_) draft_ = draft;
  }
  if (!file_) throw os_error("cannot write to " + path_);
  if (!draft_.empty() || S_ISREG(earlier.st_mode)) claim(file_, path_);
}

Destination::~Destination() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

uint64_t Destination::bytes() const {
  struct stat file {};
  return fstat(fd(), &file) == 0 ? static_cast<uint64_t>(file.st_size) : 0;
}

void Destination::keep() {
  const std::string draft = std::exchange(draft_, "");
  if (!draft.empty() && draft != path_ && rename(draft.c_str(), path_.c_str()) < 0) {
    throw os_error("cannot replace " + path_ + " with " + draft);
  }
}

}  // namespace tare::cli::sampling
