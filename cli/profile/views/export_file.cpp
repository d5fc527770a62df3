#include "profile/views/export_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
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
    descriptor_ = Descriptor(dup(STDOUT_FILENO));
  } else if (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode) &&
             !S_ISBLK(status.st_mode)) {
    descriptor_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    if (S_ISBLK(status.st_mode)) throw Error("\"" + path_ + "\" is a disk. Export to a file.");
    if (!replace && lstat(path_.c_str(), &status) == 0) refuse_to_replace();
    target_ = resolved(path_);
    // Only its owner may read it, as with the recording: it shows where a program's code lies.
    temporary_ = target_.substr(0, target_.rfind('/') + 1) + ".tare-export-XXXXXX";
    descriptor_ = Descriptor(mkostemp(temporary_.data(), O_CLOEXEC));
  }
  if (!descriptor_) fail();
}

ExportFile::~ExportFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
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
    const ssize_t written = ::write(descriptor_.get(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) rest.remove_prefix(written);
  }
  buffer_.clear();
}

void ExportFile::rewrite_start(std::string_view bytes) {
  flush();
  if (pwrite(descriptor_.get(), bytes.data(), bytes.size(), 0) !=
      static_cast<ssize_t>(bytes.size()))
    fail();
}

void ExportFile::commit() {
  flush();
  if (temporary_.empty()) return;
  if (!replace_) {
    // Claiming the name works on every file system, which links and RENAME_NOREPLACE do not.
    const Descriptor claim(open(target_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!claim && errno == EEXIST) refuse_to_replace();
    if (!claim) fail();
  }
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

}  // namespace tare::cli::profile
