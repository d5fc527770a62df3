#include "run/settings.h"

#include <fmt/format.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <filesystem>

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
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK | X_OK) < 0)
    error.assign(errno, std::generic_category());
  const std::string real = error ? "" : std::filesystem::canonical(folder, error);
  if (error) {
    throw Error(fmt::format("cannot write to the folder \"{}\": {}. Choose another with -o.",
                            folder, error.message()));
  }
  return real;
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
