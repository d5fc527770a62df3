#include "support/scratch_folder.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "support/errors.h"

namespace tare::cli {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder(const std::string &command) {
  const char *given = std::getenv("TMPDIR");
  const std::string parent = given && *given ? given : "/tmp";
  // A command may change its working folder.
  path_ = fs::absolute(parent) / ("tare-" + command + "-XXXXXX");
  if (mkdtemp(path_.data())) return;
  const int number = errno;
  const Error error = os_error(fmt::format("cannot make a folder in \"{}\"", parent), number);
  throw Error(std::string(error.what()) + " Set TMPDIR to another.");
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

bool ScratchFolder::is_empty() const {
  return fs::is_empty(path_);
}

void ScratchFolder::clear() const {
  for (const fs::directory_entry &entry : fs::directory_iterator(path_)) fs::remove_all(entry);
}

Descriptor ScratchFolder::new_file() const {
  std::string name = path_ + "/XXXXXX";
  Descriptor file(mkostemp(name.data(), O_APPEND | O_CLOEXEC));
  if (!file || unlink(name.c_str()) < 0) throw os_error("cannot make a temporary file");
  return file;
}

}  // namespace tare::cli
