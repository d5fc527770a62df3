#include "record/cgroup.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::sampling {
namespace {

struct CgroupMount {
  std::string root;  // the group that it shows
  std::string directory;
  bool is_version_2;
};

// The kernel writes a space or a backslash as \ and three octal digits.
std::string without_octal_escapes(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); i++) {
    const bool is_escape = text[i] == '\\' && i + 3 < text.size();
    plain += is_escape
                 ? static_cast<char>(std::stoi(std::string(text.substr(i + 1, 3)), nullptr, 8))
                 : text[i];
    if (is_escape) i += 3;
  }
  return plain;
}

std::vector<CgroupMount> cgroup_mounts() {
  enum { ROOT = 3, DIRECTORY = 4 };
  std::vector<CgroupMount> mounts;
  std::ifstream file("/proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    const bool is_version_2 = line.find(" - cgroup2 ") != std::string::npos;
    if (!is_version_2 && line.find(" - cgroup ") == std::string::npos) continue;
    const std::vector<std::string_view> fields = split(line, ' ');
    mounts.push_back({without_octal_escapes(fields.at(ROOT)),
                      without_octal_escapes(fields.at(DIRECTORY)), is_version_2});
  }
  return mounts;
}

bool is_directory_of(const std::string &path, uint64_t magic) {
  struct statfs system {};
  return !path.empty() && statfs((path + "/.").c_str(), &system) == 0 &&
         static_cast<uint64_t>(system.f_type) == magic;
}

// "" if the mount does not show that group.
std::string directory_in(const CgroupMount &mount, const std::string &group) {
  const std::string root = mount.root == "/" ? "" : mount.root;
  if ((group + '/').rfind(root + '/', 0) != 0) return "";
  return mount.directory + group.substr(root.size());
}

Error version_1_error(const std::string &name) {
  return Error(fmt::format(
      "cannot use \"{}\": it is a group of cgroup v1, and tare needs cgroup v2. Give the path "
      "after \"0::\" in /proc/PID/cgroup, or name the processes with -p.",
      name));
}

}  // namespace

std::string find_cgroup(const std::string &name) {
  if (trim(name).empty()) throw UsageError("-G needs a cgroup, such as /system.slice/my.service.");
  if (is_directory_of(name, CGROUP2_SUPER_MAGIC)) return std::filesystem::canonical(name);
  if (is_directory_of(name, CGROUP_SUPER_MAGIC)) throw version_1_error(name);

  std::string group(trim(name));
  const size_t digits = group.find_first_not_of("0123456789");
  if (group.rfind("0::", 0) == 0) {
    group.erase(0, 3);
  } else if (digits > 0 && digits < group.size() && group[digits] == ':') {
    throw version_1_error(name);
  }
  if (group[0] != '/') group.insert(0, "/");

  const std::vector<CgroupMount> mounts = cgroup_mounts();
  for (const CgroupMount &mount : mounts) {
    const std::string directory = directory_in(mount, group);
    if (is_directory_of(directory, CGROUP2_SUPER_MAGIC))
      return std::filesystem::canonical(directory);
  }
  for (const CgroupMount &mount : mounts) {
    if (is_directory_of(directory_in(mount, group), CGROUP_SUPER_MAGIC))
      throw version_1_error(name);
  }
  const auto unified = std::find_if(mounts.begin(), mounts.end(),
                                    [](const CgroupMount &mount) { return mount.is_version_2; });
  if (unified == mounts.end()) {
    throw Error(fmt::format(
        "cannot find the cgroup \"{}\": no cgroup2 file system is mounted, and tare cannot use "
        "cgroup v1. Mount one, or name the processes with -p.",
        name));
  }
  throw Error(fmt::format(
      "there is no cgroup \"{}\" under {}. A process's own is after \"0::\" in /proc/PID/cgroup.",
      name, unified->directory));
}

}  // namespace tare::cli::sampling
