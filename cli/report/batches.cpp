#include "report/batches.h"

#include <fmt/format.h>

#include <map>

namespace tare::cli::report {
namespace {

constexpr std::string_view repeat_mark = ".r";

std::string batch_of(const std::string &run) {
  const size_t mark = run.rfind(repeat_mark), number = mark + repeat_mark.size();
  const bool is_repeat = mark != std::string::npos && number < run.size() &&
                         run.find_first_not_of("0123456789", number) == std::string::npos;
  return is_repeat ? run.substr(0, mark) : run;
}

}  // namespace

std::string id_of_repeat(const std::string &batch, int64_t number) {
  return fmt::format("{}{}{}", batch, repeat_mark, number);
}

std::vector<Batch> sort_into_batches(const std::vector<Run> &runs) {
  std::vector<Batch> batches;
  std::map<std::string, size_t> places;
  for (size_t run = 0; run < runs.size(); run++) {
    const auto [place, is_new] = places.try_emplace(batch_of(runs[run].id), batches.size());
    if (is_new) batches.push_back({place->first, {}});
    batches[place->second].runs.push_back(run);
  }
  return batches;
}

size_t choose_batch(const std::vector<Batch> &batches, const std::string &choice,
                    const std::string &location) {
  std::vector<Run> named;
  named.reserve(batches.size());
  for (const Batch &batch : batches) named.push_back({batch.id, {}});
  return choose_runs(named, batch_of(choice), location).front();
}

}  // namespace tare::cli::report
