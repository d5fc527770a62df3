#include "record/kept_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <climits>
#include <cstdio>
#include <ctime>
#include <filesystem>

#include "record/claim.h"

namespace tare::cli::sampling {
namespace {

// A hidden file in the folder of its goal, which only the owner may read.
class Draft {
 public:
  explicit Draft(std::string goal)
      : goal_(std::move(goal)),
        path_(std::filesystem::path(goal_).replace_filename(".tare-draft.XXXXXX")),
        file_(mkostemp(path_.data(), O_CLOEXEC)) {
    if (!file_) throw os_error("cannot write to " + goal_);
  }
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  // Some file systems tell of a full disk only when they are made to store the bytes.
  uint64_t fill(const KeptFiles::Contents &contents) {
    const int result = contents(file_.get());
    if (result < 0) throw os_error("cannot write " + goal_, -result);
    if (fdatasync(file_.get()) < 0 && errno != EINVAL) throw os_error("cannot write " + goal_);
    return static_cast<uint64_t>(lseek(file_.get(), 0, SEEK_CUR));
  }

  void replace(const std::string &path) {
    if (rename(path_.c_str(), path.c_str()) < 0) throw os_error("cannot replace " + path);
    path_.clear();
  }

  // False if the name is taken. NFS has only links for this.
  bool take_name(const std::string &path) {
    if (renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) == 0) {
      path_.clear();
      return true;
    }
    if (errno != EEXIST && link(path_.c_str(), path.c_str()) == 0) return true;
    if (errno != EEXIST) throw os_error("cannot write " + path);
    return false;
  }

 private:
  std::string goal_, path_;
  Descriptor file_;
};

std::string with_suffix(std::filesystem::path path, const std::string &suffix) {
  return path.replace_filename(path.stem().string() + suffix + path.extension().string());
}

std::string take_free_name(Draft &draft, const std::string &wanted) {
  std::string path = wanted;
  for (int number = 2; !draft.take_name(path); number++)
    path = with_suffix(wanted, fmt::format("-{}", number));
  return path;
}

std::string time_stamp() {
  const time_t now = time(nullptr);
  tm local{};
  char text[32] = "";
  strftime(text, sizeof text, "%Y%m%d-%H%M%S", localtime_r(&now, &local));
  return text;
}

bool is_file_at(const Descriptor &file, const std::string &path) {
  struct stat held {
  }, named{};
  return fstat(file.get(), &held) == 0 && lstat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace

KeptFiles::KeptFiles(std::string path, bool overwrite) : path_(std::move(path)), real_path_(path_) {
  constexpr size_t longest_suffix = 32;
  const size_t name_bytes = std::filesystem::path(path_).filename().string().size();
  struct stat earlier {};
  const bool exists = stat(path_.c_str(), &earlier) == 0;
  if (path_ == "-" || name_bytes == 0 || (exists && !S_ISREG(earlier.st_mode))) {
    throw UsageError(fmt::format(
        "--keep writes files of its own, and \"{}\" is no name for one. Give -o another.", path_));
  }
  if (name_bytes + longest_suffix > NAME_MAX) throw os_error("cannot write " + path_, ENAMETOOLONG);
  if (exists) replaced_ = claim_to_replace(real_path_, overwrite);
  const Draft trial(path_), trial_beside_replaced(real_path_);
}

KeptFiles::File KeptFiles::write_labelled(const std::string &label,
                                          const Contents &contents) const {
  const std::string wanted = with_suffix(path_, fmt::format("-{}-{}", time_stamp(), label));
  Draft draft(wanted);
  const uint64_t bytes = draft.fill(contents);
  return {take_free_name(draft, wanted), bytes};
}

KeptFiles::File KeptFiles::write_last(const Contents &contents) const {
  Draft draft(real_path_);
  const uint64_t bytes = draft.fill(contents);
  if (!is_file_at(replaced_, real_path_)) return {take_free_name(draft, real_path_), bytes};
  draft.replace(real_path_);
  return {path_, bytes};
}

}  // namespace tare::cli::sampling
