#include "stat/places.h"

#include <dirent.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <set>

#include "support/counter_set.h"
#include "support/files.h"
#include "support/text.h"

namespace tare::cli::totals {
namespace {

int number_in(std::string_view text) {
  return std::atoi(std::string(text).c_str());
}

std::set<int> chosen_cpus(const Request &request) {
  const char *given = request.cpus ? request.cpus->c_str() : nullptr;
  // The library finds any fault in the list, and any CPU that is offline.
  const CounterSet judge("duration_time", {0, 0, TARE_SCOPE_CPU, 0, given});
  const std::string list = given ? given : first_line_of("/sys/devices/system/cpu/online");
  std::set<int> cpus;
  for (const std::string_view range : split(list, ',')) {
    if (trim(range).empty()) continue;
    const std::vector<std::string_view> ends = split(range, '-');
    for (int cpu = number_in(ends[0]); cpu <= number_in(ends.back()); cpu++) cpus.insert(cpu);
  }
  return cpus;
}

// Where the kernel knows no dies or sockets, it gives -1 or has no file.
int topology_id(int cpu, const char *name) {
  const std::string path = fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", cpu, name);
  return std::max(number_in(first_line_of(path)), 0);
}

// The numbers by which places are sorted, and the label that perf makes of them.
std::pair<std::array<int, 3>, std::string> place_of_cpu(int cpu, Breakdown breakdown) {
  if (breakdown == Breakdown::cpu) return {{cpu, 0, 0}, std::to_string(cpu)};
  const int socket = topology_id(cpu, "physical_package_id");
  if (breakdown == Breakdown::socket) return {{socket, 0, 0}, fmt::format("S{}", socket)};
  const int die = topology_id(cpu, "die_id"), core = topology_id(cpu, "core_id");
  return {{socket, die, core}, fmt::format("S{}-D{}-C{}", socket, die, core)};
}

std::vector<Place> places_of_cpus(const Request &request) {
  std::map<std::array<int, 3>, Place> sorted;
  for (const int cpu : chosen_cpus(request)) {
    const auto [order, label] = place_of_cpu(cpu, request.breakdown);
    Place &place = sorted[order];
    place.label = label;
    place.cpus = fmt::format("{}{},", place.cpus.value_or(""), cpu);
    place.cpu_count++;
  }
  if (sorted.empty()) throw Error("cannot read the CPUs from sysfs. Mount it on /sys.");
  std::vector<Place> places;
  places.reserve(sorted.size());
  for (const auto &entry : sorted) places.push_back(entry.second);
  return places;
}

std::vector<int> ids_in(const std::string &path) {
  std::vector<int> ids;
  DIR *folder = opendir(path.c_str());
  if (!folder) return ids;
  while (const dirent *entry = readdir(folder)) {
    if (const int id = number_in(entry->d_name)) ids.push_back(id);
  }
  closedir(folder);
  return ids;
}

std::vector<Place> places_of_threads(const Request &request) {
  std::vector<Place> places;
  for (const int task : request.whole_cpus ? ids_in("/proc") : request.tasks) {
    const std::string folder = fmt::format("/proc/{}/task", task);
    std::vector<int> threads = ids_in(folder);
    if (threads.empty() && !request.whole_cpus) {
      throw Error(fmt::format("there is no process or thread {}. It may have ended.", task));
    }
    if (request.tasks_are_threads) threads = {task};
    for (const int thread : threads) {
      const std::string name = first_line_of(fmt::format("{}/{}/comm", folder, thread));
      places.push_back({fmt::format("{}-{}", name, thread), 0, std::nullopt, {thread}});
    }
  }
  if (places.empty()) throw Error("cannot list the threads. Mount procfs on /proc.");
  return places;
}

}  // namespace

std::vector<Place> find_places(const Request &request) {
  if (request.breakdown == Breakdown::thread) return places_of_threads(request);
  if (request.is_by_cpus()) return places_of_cpus(request);
  return {{"", 0, request.cpus, request.tasks}};
}

tare_options options_for(const Request &request, bool with_kernel) {
  tare_options options{};
  options.flags = TARE_ALLOW_MISSING | (with_kernel ? TARE_WITH_KERNEL : 0);
  if (request.breakdown == Breakdown::thread || request.tasks_are_threads) {
    options.scope = TARE_SCOPE_TASK;
    if (!request.no_inherit) options.flags |= TARE_WITH_CHILDREN;
  } else if (request.whole_cpus) {
    options.scope = TARE_SCOPE_CPU;
    options.cpus = request.cpus ? request.cpus->c_str() : nullptr;
    if (request.is_by_cpus()) options.flags |= TARE_ONLY_THESE_SOCKETS;
  } else {
    options.scope = TARE_SCOPE_PROCESS;
    options.flags |= request.no_inherit ? TARE_NO_INHERIT : TARE_WITH_CHILDREN;
    if (request.counts_command() && !request.delay_ms) options.flags |= TARE_START_ON_EXEC;
  }
  return options;
}

}  // namespace tare::cli::totals
