#include "run/settings.h"

#include <fmt/format.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <memory>

#include "support/catalog.h"
#include "support/errors.h"
#include "support/formulas.h"
#include "support/text.h"

namespace tare::cli::launch {

std::string chosen_events(const std::vector<std::string> &lists,
                          const std::vector<std::string> &metric_lists) {
  std::string events;
  for (const std::string &list : lists) {
    if (trim(list).empty()) throw UsageError("-e needs an event, such as task-clock.");
    events += (events.empty() ? "" : ",") + list;
  }
  const char *inherited = std::getenv("TARE_EVENTS");
  if (events.empty() && inherited) events = trim(inherited);
  for (const std::string &metric : metrics_in(metric_lists, {})) {
    events += (events.empty() ? "" : ",") + metric;
  }
  return events;
}

void check_events(const std::string &events) {
  if (events.empty()) return;
  tare_query query{};
  query.flags = TARE_QUERY_NO_PROBES;
  const Catalog catalog = Catalog::describe(events, query);
  std::vector<std::string> faults;
  // While another name is known, the program itself names an unknown one, and counts the rest.
  const bool unknown =
      std::all_of(catalog.entries().begin(), catalog.entries().end(),
                  [](const Entry &entry) { return entry.availability == TARE_UNKNOWN_NAME; });
  if (!unknown) return;
  for (const Entry &entry : catalog.entries()) {
    faults.push_back(as_sentence(fmt::format("cannot count \"{}\": {}", entry.name, entry.cause)));
  }
  faults.emplace_back("For a name that only the ranks' hosts know, add --no-check.");
  throw Error(join(faults, "\n"), exit_usage);
}

std::string prepare_folder(const std::string &folder) {
  if (folder.empty()) throw UsageError("-o needs a folder.");
  const auto failure = [&folder] {
    const Error error = os_error(fmt::format("cannot write to the folder \"{}\"", folder), errno);
    return Error(std::string(error.what()) + " Choose another with -o.");
  };
  for (size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    const std::string part = folder.substr(0, end);
    if (access(part.c_str(), F_OK) < 0 && mkdir(part.c_str(), 0777) < 0 && errno != EEXIST) {
      throw failure();
    }
  }
  const std::unique_ptr<char, decltype(&free)> real(realpath(folder.c_str(), nullptr), free);
  if (!real || access((folder + "/.").c_str(), W_OK | X_OK) < 0) throw failure();
  return real.get();
}

std::string new_run_id() {
  const time_t now = time(nullptr);
  tm parts{};
  gmtime_r(&now, &parts);
  char stamp[32];
  strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &parts);
  uint32_t random = 0;
  if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
    random = static_cast<uint32_t>(getpid());
  return fmt::format("{}-{:06x}", stamp, random & 0xffffff);
}

}  // namespace tare::cli::launch
