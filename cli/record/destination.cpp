#include "record/destination.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "record/output_lock.h"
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
  const bool is_new = stat(path_.c_str(), &earlier) < 0;
  if (is_new) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file_ && errno == EEXIST) throw exists_error(path_);
  } else if (!S_ISREG(earlier.st_mode) || earlier.st_size == 0) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    replaced_ = lock_to_replace(path_, overwrite);
    draft_.emplace(path_);
  }
  if (!file()) throw os_error("cannot write to " + path_);
  removes_path_ = is_new;
  if (is_new || S_ISREG(earlier.st_mode)) lock_output(file(), path_);
}

Destination::~Destination() {
  if (removes_path_) unlink(path_.c_str());
}

uint64_t Destination::bytes() const {
  struct stat file {};
  return fstat(fd(), &file) == 0 ? static_cast<uint64_t>(file.st_size) : 0;
}

void Destination::keep() {
  removes_path_ = false;
  if (draft_ && !draft_->replace(path_)) throw os_error("cannot replace " + path_);
}

}  // namespace tare::cli::sampling
