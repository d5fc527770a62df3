// The file system as another process sees it: from its root, and with its rights.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "support/descriptor.h"

namespace tare::cli::sampling::naming {

class ProcessView {
 public:
  // Nothing if the process has ended, or this user may not look into it.
  static std::optional<ProcessView> of(pid_t pid);
  // For a process whose rights are no longer known. It has the recorder's root directory. If the
  // recorder is root, it has only the rights that anybody has.
  static ProcessView of_ended_process();

  // /proc/TID of a thread that is still there, which the main one need not be.
  const std::string &proc() const { return proc_; }
  pid_t own_pid() const { return own_pid_; }  // in its own pid namespace
  uid_t user() const { return user_; }

  // A regular file, for reading. No link leads out of the root.
  Descriptor open_file(const std::string &path) const;
  // The same rights, with one of its folders as the root. That view outlasts the process and its
  // mounts. If there is no such folder, it has no files.
  ProcessView below(const std::string &folder) const;
  // The same rights, with this process's root.
  ProcessView from_our_root() const;
  // Of an entry in the root, even if that is a link.
  std::optional<struct stat> status_of(const std::string &name) const;

 private:
  ProcessView() = default;
  ProcessView rooted_at(Descriptor root) const;
  void read_status();
  bool may_read(const struct stat &status) const;

  Descriptor root_;
  std::string proc_;
  pid_t own_pid_ = 0;
  uid_t user_ = 0;
  std::vector<gid_t> groups_;  // the main one first
};

// With this process's own root and rights, as for /proc/PID/exe.
Descriptor open_if_regular(const std::string &path);

}  // namespace tare::cli::sampling::naming
