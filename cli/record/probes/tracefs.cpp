#include "record/probes/tracefs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include <cstdlib>

#include "support/errors.h"

namespace tare::cli::probes {
namespace {

constexpr const char *usual_place = "/sys/kernel/tracing";

Descriptor mounted_tracefs() {
  Descriptor root(open(usual_place, O_PATH | O_DIRECTORY | O_CLOEXEC));
  struct statfs status {};
  const bool is_tracefs =
      root && fstatfs(root.get(), &status) == 0 && status.f_type == TRACEFS_MAGIC;
  return is_tracefs ? std::move(root) : Descriptor();
}

// It is gone with its descriptor. Sets errno if it fails.
Descriptor detached_tracefs() {
  const Descriptor context(static_cast<int>(syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC)));
  if (!context || syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0))
    return Descriptor();
  return Descriptor(static_cast<int>(syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, 0)));
}

// A seccomp filter cannot be read, and may kill whoever tries.
bool survives_mounting() {
  if (prctl(PR_GET_SECCOMP) <= 0) return true;
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    detached_tracefs();
    _exit(0);
  }
  int status = 0;
  return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

std::string why_unmounted(int number) {
  if (number == ENODEV) return "this kernel has no tracefs.";
  return fmt::format(
      "tracefs is not mounted, and {}. Root can mount it with `mount -t tracefs none {}`.",
      number == ENOSYS ? "tare cannot mount it for itself here"
                       : "to mount it takes root or CAP_SYS_ADMIN",
      usual_place);
}

std::string why_closed(const char *file, int flags, int number) {
  if (number == ENOENT) return fmt::format("this kernel was built without {} in tracefs.", file);
  if (number == EPERM) return "the kernel is locked down, or a security module forbids tracing.";
  if (number != EACCES) return fmt::format("{}/{}: {}.", usual_place, file, strerror(number));
  return fmt::format("this user may not {} {}/{}. That takes root or CAP_DAC_OVERRIDE.",
                     (flags & O_ACCMODE) == O_RDONLY ? "read" : "write to", usual_place, file);
}

}  // namespace

Tracefs::Tracefs(const char *file, int flags) {
  root_ = mounted_tracefs();
  if (root_ && open(file, flags)) return;
  const std::string closed = root_ ? why_closed(file, flags, errno) : "";
  // The mounted one may be read-only.
  is_detached_ = true;
  if (!survives_mounting()) throw Error(closed.empty() ? why_unmounted(ENOSYS) : closed);
  root_ = detached_tracefs();
  if (!root_) throw Error(closed.empty() ? why_unmounted(errno) : closed);
  if (!open(file, flags)) throw Error(why_closed(file, flags, errno));
}

Descriptor Tracefs::open(const std::string &file, int flags) const {
  return Descriptor(openat(root_.get(), file.c_str(), flags | O_CLOEXEC));
}

std::string Tracefs::read(const std::string &file) const {
  const Descriptor source = open(file, O_RDONLY);
  std::string text;
  char block[4096];
  for (ssize_t length = 0; (length = ::read(source.get(), block, sizeof block)) > 0;)
    text.append(block, length);
  return text;
}

std::optional<uint64_t> Tracefs::event_id(const std::string &event) const {
  const uint64_t id = std::strtoull(read(fmt::format("events/{}/id", event)).c_str(), nullptr, 10);
  return id ? std::optional(id) : std::nullopt;
}

}  // namespace tare::cli::probes
