#include "record/naming/map_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <sstream>

#include "record/naming/perf_map.h"
#include "support/clock.h"
#include "support/files.h"

namespace tare::cli::sampling::naming {
namespace {

int64_t nanoseconds(const timespec &time) {
  constexpr int64_t most_seconds = 9'000'000'000;  // a file's owner can give it any time
  return std::clamp<int64_t>(time.tv_sec, 0, most_seconds) * 1'000'000'000 + time.tv_nsec;
}

// Since the machine started; 0 if the process is gone.
uint64_t birth_ticks_of(pid_t pid) {
  const std::string line = first_line_of(fmt::format("/proc/{}/stat", pid));
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int field = 3; field < 22; field++) fields >> skipped;
  uint64_t ticks = 0;
  fields >> ticks;
  return ticks;
}

// The earliest time that a file can have if the program wrote it. Files get theirs from a clock
// that lags by a tick, and the tick itself may be late.
int64_t earliest_mtime(uint64_t started, uint64_t birth_ticks) {
  timespec tick{};
  clock_getres(CLOCK_REALTIME_COARSE, &tick);
  const int64_t now = now_ns(CLOCK_REALTIME);
  if (!started && !birth_ticks) return now;
  const int64_t age =
      started ? now_ns(CLOCK_MONOTONIC_RAW) - started
              : now_ns(CLOCK_BOOTTIME) - birth_ticks * (1'000'000'000 / sysconf(_SC_CLK_TCK));
  return now - age - 2 * nanoseconds(tick);
}

ProcessView temporary_folder_of(pid_t pid) {
  const std::optional<ProcessView> view = ProcessView::of(pid);
  return view ? view->below("/tmp") : ProcessView::of_ended_process().below("/tmp");
}

}  // namespace

MapFile::MapFile(pid_t pid, uint64_t started)
    : pid_(pid),
      birth_ticks_(birth_ticks_of(pid)),
      earliest_mtime_ns_(earliest_mtime(started, birth_ticks_)),
      folder_(temporary_folder_of(pid)),
      name_(fmt::format("perf-{}.map", folder_.own_pid() ? folder_.own_pid() : pid)) {}

bool MapFile::has_lost_its_process() const {
  const uint64_t ticks = birth_ticks_of(pid_);
  return ticks != 0 && ticks != birth_ticks_;
}

// Anybody can leave a file in /tmp. A server may have made its own before it gave up being root.
void MapFile::open_if_replaced() {
  const auto is_held = [&](const struct stat &status) {
    return file_ && status.st_ino == seen_.st_ino && status.st_dev == seen_.st_dev;
  };
  const std::optional<struct stat> entry = folder_.status_of(name_);
  if (!entry || is_held(*entry)) return;
  // A link may lead anywhere in the process's root.
  const auto whole = S_ISLNK(entry->st_mode) ? ProcessView::of(pid_) : std::nullopt;
  Descriptor file = whole ? whole->open_file("/tmp/" + name_) : folder_.open_file(name_);
  struct stat status {};
  if (!file || fstat(file.get(), &status) < 0 || is_held(status)) return;
  if (status.st_uid != folder_.user() && status.st_uid != 0) return;
  file_ = std::move(file);
  is_new_file_ = true;
}

std::string MapFile::bytes_at(uint64_t offset, uint64_t count) const {
  std::string bytes(count, '\0');
  bytes.resize(std::max<ssize_t>(pread(file_.get(), bytes.data(), count, offset), 0));
  return bytes;
}

void MapFile::mark_read(uint64_t offset, const struct stat &status) {
  const uint64_t tail_bytes = std::min<uint64_t>(offset, 256);
  tail_ = bytes_at(offset - tail_bytes, tail_bytes);
  offset_ = offset;
  seen_ = status;
}

MapFile::NewLines MapFile::read(bool has_ended) {
  NewLines added;
  open_if_replaced();
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) < 0) return added;
  const bool is_new = std::exchange(is_new_file_, false);
  const int64_t mtime = nanoseconds(status.st_mtim);
  const auto size = static_cast<uint64_t>(status.st_size);
  if (!is_new && !has_ended && status.st_size == seen_.st_size &&
      mtime == nanoseconds(seen_.st_mtim))
    return added;
  if (std::min(mtime, nanoseconds(status.st_ctim)) < earliest_mtime_ns_) {
    mark_read(size, status);  // an earlier process left it, and CPython would append to it
    return added;
  }
  if (is_new || status.st_size < seen_.st_size ||
      bytes_at(offset_ - tail_.size(), tail_.size()) != tail_) {
    added.is_rewritten = has_given_lines_;
    offset_ = 0;
  }
  added.is_too_large = size - offset_ > most_unread_bytes;
  if (added.is_too_large) return added;
  added.lines = bytes_at(offset_, size - offset_);
  // The last line may be half written. One that has no end in sight is not a map's.
  const size_t whole = has_ended ? added.lines.size() : added.lines.rfind('\n') + 1;
  added.is_too_large = added.lines.size() - whole > most_map_line_bytes;
  added.lines.resize(whole);
  has_given_lines_ |= whole > 0;
  mark_read(offset_ + whole, status);
  return added;
}

}  // namespace tare::cli::sampling::naming
