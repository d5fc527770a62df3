#include "stat/cgroups.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "record/cgroup.h"
#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::totals {

void deal_cgroups(const std::string &names, size_t event_count, size_t &dealt,
                  std::vector<std::string> &cgroups) {
  for (const std::string_view name : split(names, ',')) {
    if (dealt >= event_count && !trim(name).empty()) {
      throw UsageError(fmt::format(
          "no event is left for the cgroup \"{}\". Name an event before -G for each cgroup.",
          name));
    }
    if (dealt < event_count) cgroups[dealt] = trim(name);
    dealt++;
  }
  if (dealt == 1) std::fill_n(cgroups.begin(), event_count, std::string(cgroups[0]));
}

Descriptor open_cgroup(const std::string &name) {
  constexpr int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
  // Where cgroup v1 has the controller, only its groups can be counted.
  Descriptor directory(open(("/sys/fs/cgroup/perf_event/" + name).c_str(), flags));
  if (!directory) directory = Descriptor(open(sampling::find_cgroup(name).c_str(), flags));
  if (!directory) throw os_error("cannot open the cgroup \"" + name + '"');
  return directory;
}

}  // namespace tare::cli::totals
