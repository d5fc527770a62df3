#include "record/mapped_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

namespace tare::cli::sampling {
namespace {

// To open a device or a pipe could block, or have an effect.
Descriptor open_if_regular(const std::string &path) {
  const Descriptor handle(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status {};
  if (!handle || fstat(handle.get(), &status) < 0 || !S_ISREG(status.st_mode)) return Descriptor();
  return Descriptor(
      open(fmt::format("/proc/self/fd/{}", handle.get()).c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace

Descriptor open_mapped_file(const tare_mapping &mapping) {
  const int pid = mapping.record.pid;
  if (mapping.path[0] != '/') return Descriptor();
  for (const std::string &path :
       {fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, mapping.start,
                    mapping.start + mapping.length),
        fmt::format("/proc/{}/root{}", pid, mapping.path), std::string(mapping.path)}) {
    if (Descriptor file = open_if_regular(path)) return file;
  }
  return Descriptor();
}

}  // namespace tare::cli::sampling
