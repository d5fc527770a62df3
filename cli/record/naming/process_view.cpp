#include "record/naming/process_view.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#if __has_include(<linux/openat2.h>)
#include <linux/openat2.h>
#endif

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

namespace tare::cli::sampling::naming {
namespace {

// While it lives, root's thread opens files as another user. Anybody else's stays as it is.
class BorrowedRights {
 public:
  BorrowedRights(uid_t user, const std::vector<gid_t> &groups)
      : is_active_(geteuid() == 0 && user != 0) {
    if (!is_active_) return;
    was_dumpable_ = prctl(PR_GET_DUMPABLE);
    own_groups_.resize(std::max(getgroups(0, nullptr), 0));
    own_groups_.resize(std::max(getgroups(own_groups_.size(), own_groups_.data()), 0));
    take(user, groups.front(), groups);
  }
  BorrowedRights(const BorrowedRights &) = delete;
  BorrowedRights &operator=(const BorrowedRights &) = delete;
  ~BorrowedRights() {
    if (!is_active_) return;
    take(0, getegid(), own_groups_);
    prctl(PR_SET_DUMPABLE, was_dumpable_);  // any change of user clears it
  }

 private:
  static void take(uid_t user, gid_t group, const std::vector<gid_t> &groups) {
    syscall(SYS_setgroups, groups.size(), groups.data());  // libc's would change every thread
    setfsgid(group);
    setfsuid(user);
  }

  bool is_active_;
  int was_dumpable_ = 0;
  std::vector<gid_t> own_groups_;
};

// A handle, which opens nothing yet. Before Linux 5.6 no link is followed at all.
Descriptor locate_below(const Descriptor &root, const std::string &path) {
#if defined(RESOLVE_IN_ROOT) && defined(SYS_openat2)
  const open_how how{O_PATH | O_CLOEXEC, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  const long found = syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how);
  if (found >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN))
    return Descriptor(static_cast<int>(found));
#endif
  Descriptor at(fcntl(root.get(), F_DUPFD_CLOEXEC, 0));
  for (const std::filesystem::path &step : std::filesystem::path(path).relative_path()) {
    if (step == "..") return Descriptor();
    at = Descriptor(openat(at.get(), step.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  }
  return at;
}

// To open a device or a pipe could block, or have an effect. So could a lease on a regular file.
Descriptor open_located(const Descriptor &handle, struct stat &status) {
  if (!handle || fstat(handle.get(), &status) < 0 || !S_ISREG(status.st_mode)) return Descriptor();
  return Descriptor(open(fmt::format("/proc/self/fd/{}", handle.get()).c_str(),
                         O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

Descriptor open_folder(const std::string &path) {
  return Descriptor(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace

Descriptor open_if_regular(const std::string &path) {
  struct stat status {};
  return open_located(Descriptor(open(path.c_str(), O_PATH | O_CLOEXEC)), status);
}

std::optional<ProcessView> ProcessView::of(pid_t pid) {
  ProcessView view;
  const auto look_through = [&](const std::string &thread) {
    view.proc_ = "/proc/" + thread;
    view.root_ = open_folder(view.proc_ + "/root");
    return view.root_ || errno != ENOENT;
  };
  if (!look_through(std::to_string(pid))) {
    std::error_code error;
    std::filesystem::directory_iterator thread(view.proc_ + "/task", error);
    while (!error && thread != end(thread) && !look_through(thread->path().filename()))
      thread.increment(error);
  }
  if (!view.root_) return std::nullopt;
  view.own_pid_ = pid;
  view.read_status();
  if (view.groups_.empty()) return std::nullopt;
  return view;
}

// The last of several ids is the one for files, or the one in the innermost namespace.
void ProcessView::read_status() {
  std::ifstream status(proc_ + "/status");
  for (std::string line; std::getline(status, line);) {
    const std::string key = line.substr(0, line.find(':'));
    if (key != "Uid" && key != "Gid" && key != "Groups" && key != "NStgid") continue;
    std::istringstream rest(line.substr(key.size() + 1));
    const std::vector<unsigned> ids(std::istream_iterator<unsigned>(rest), {});
    if (ids.empty()) continue;
    if (key == "Uid") user_ = ids.back();
    if (key == "Gid") groups_ = {ids.back()};
    if (key == "Groups") groups_.insert(groups_.end(), ids.begin(), ids.end());
    if (key == "NStgid") own_pid_ = static_cast<pid_t>(ids.back());
  }
}

ProcessView ProcessView::of_ended_process() {
  constexpr unsigned nobody = 65534;
  ProcessView view;
  view.user_ = geteuid() == 0 ? nobody : geteuid();
  view.groups_ = {geteuid() == 0 ? nobody : getegid()};
  return view.from_our_root();
}

ProcessView ProcessView::rooted_at(Descriptor root) const {
  ProcessView view;
  view.root_ = std::move(root);
  view.proc_ = proc_;
  view.own_pid_ = own_pid_;
  view.user_ = user_;
  view.groups_ = groups_;
  return view;
}

ProcessView ProcessView::from_our_root() const {
  return rooted_at(open_folder("/"));
}

ProcessView ProcessView::below(const std::string &folder) const {
  const BorrowedRights rights(user_, groups_);
  return rooted_at(locate_below(root_, folder));
}

// Rights cannot always be borrowed, and a container's root may lack root's powers.
bool ProcessView::may_read(const struct stat &status) const {
  const bool is_member = std::count(groups_.begin(), groups_.end(), status.st_gid) > 0;
  return status.st_mode & (status.st_uid == user_ ? S_IRUSR : is_member ? S_IRGRP : S_IROTH);
}

Descriptor ProcessView::open_file(const std::string &path) const {
  const BorrowedRights rights(user_, groups_);
  struct stat status {};
  Descriptor file = open_located(locate_below(root_, path), status);
  return file && may_read(status) ? std::move(file) : Descriptor();
}

std::optional<struct stat> ProcessView::status_of(const std::string &name) const {
  struct stat status {};
  if (fstatat(root_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) < 0) return std::nullopt;
  return status;
}

}  // namespace tare::cli::sampling::naming
