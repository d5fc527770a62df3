#include "record/excerpt_files.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <climits>
#include <ctime>
#include <filesystem>

#include "record/output_lock.h"
#include "support/draft_file.h"

namespace tare::cli::sampling {
namespace {

void check_made(const DraftFile &draft, const std::string &goal) {
  if (!draft.file()) throw os_error("cannot write to " + goal);
}

// Returns its size. Some file systems report a full disk only when made to store the bytes.
uint64_t fill(const DraftFile &draft, const std::string &goal,
              const ExcerptFiles::Contents &contents) {
  check_made(draft, goal);
  const int fd = draft.file().get(), result = contents(fd);
  if (result < 0) throw os_error("cannot write " + goal, -result);
  if (fdatasync(fd) < 0 && errno != EINVAL) throw os_error("cannot write " + goal);
  return static_cast<uint64_t>(lseek(fd, 0, SEEK_CUR));
}

std::string with_suffix(std::filesystem::path path, const std::string &suffix) {
  return path.replace_filename(path.stem().string() + suffix + path.extension().string());
}

std::string take_free_name(DraftFile &draft, const std::string &wanted) {
  std::string path = wanted;
  for (int number = 2; !draft.take_name(path); number++) {
    if (errno != EEXIST) throw os_error("cannot write " + path);
    path = with_suffix(wanted, fmt::format("-{}", number));
  }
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

ExcerptFiles::ExcerptFiles(std::string path, bool overwrite)
    : path_(std::move(path)), real_path_(path_) {
  constexpr size_t longest_suffix = 32;
  const size_t name_bytes = std::filesystem::path(path_).filename().string().size();
  struct stat earlier {};
  const bool exists = stat(path_.c_str(), &earlier) == 0;
  if (path_ == "-" || name_bytes == 0 || (exists && !S_ISREG(earlier.st_mode))) {
    throw UsageError(fmt::format(
        "--keep writes files of its own, and \"{}\" is no name for one. Give -o another.", path_));
  }
  if (name_bytes + longest_suffix > NAME_MAX) throw os_error("cannot write " + path_, ENAMETOOLONG);
  if (exists) replaced_ = lock_to_replace(real_path_, overwrite);
  check_made(DraftFile(path_), path_);
  check_made(DraftFile(real_path_), real_path_);
}

ExcerptFiles::File ExcerptFiles::write_labelled(const std::string &label,
                                                const Contents &contents) const {
  const std::string wanted = with_suffix(path_, fmt::format("-{}-{}", time_stamp(), label));
  DraftFile draft(wanted);
  const uint64_t bytes = fill(draft, wanted, contents);
  return {take_free_name(draft, wanted), bytes};
}

ExcerptFiles::File ExcerptFiles::write_last(const Contents &contents) const {
  DraftFile draft(real_path_);
  const uint64_t bytes = fill(draft, real_path_, contents);
  if (!is_file_at(replaced_, real_path_)) return {take_free_name(draft, real_path_), bytes};
  if (!draft.replace(real_path_)) throw os_error("cannot replace " + real_path_);
  return {path_, bytes};
}

}  // namespace tare::cli::sampling
