#include "profile/views/export_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "support/errors.h"

namespace tare::cli::profile {
namespace {

constexpr size_t export_buffer_bytes = 1 << 16;

std::string resolved(const std::string &path) {
  std::error_code error;
  const std::filesystem::path whole =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? path : whole.string();
}

}  // namespace

bool is_same_file(const std::string &a, const std::string &b) {
  return resolved(a) == resolved(b);
}

ExportFile::ExportFile(std::string path, bool replace) : path_(std::move(path)), replace_(replace) {
  struct stat status {};
  if (path_ == "-") {
    stream_ = Descriptor(dup(STDOUT_FILENO));
  } else if (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode) &&
             !S_ISBLK(status.st_mode)) {
    stream_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    if (S_ISBLK(status.st_mode)) throw Error("\"" + path_ + "\" is a disk. Export to a file.");
    if (!replace && lstat(path_.c_str(), &status) == 0) refuse_to_replace();
    target_ = resolved(path_);
    draft_.emplace(target_);
  }
  if (!file()) fail();
}

void ExportFile::fail() const {
  const int number = errno;
  throw os_error("cannot write \"" + path_ + "\"", number);
}

void ExportFile::refuse_to_replace() const {
  throw Error("\"" + path_ + "\" exists. Choose another name, or replace it with --force.");
}

void ExportFile::write(std::string_view bytes) {
  buffer_ += bytes;
  size_ += bytes.size();
  if (buffer_.size() >= export_buffer_bytes) flush();
}

void ExportFile::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t written = ::write(file().get(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) rest.remove_prefix(written);
  }
  buffer_.clear();
}

void ExportFile::rewrite_start(std::string_view bytes) {
  flush();
  if (pwrite(file().get(), bytes.data(), bytes.size(), 0) != static_cast<ssize_t>(bytes.size()))
    fail();
}

void ExportFile::commit() {
  flush();
  if (!draft_ || (replace_ ? draft_->replace(target_) : draft_->take_name(target_))) return;
  if (!replace_ && errno == EEXIST) refuse_to_replace();
  fail();
}

}  // namespace tare::cli::profile
