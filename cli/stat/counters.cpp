#include "stat/counters.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "support/files.h"
#include "support/text.h"

namespace tare::cli::totals {
namespace {

Count count_from(const tare_detail &detail, const char *core_type = "") {
  Count count{core_type,       {},           detail.error == 0, detail.running_ns,
              detail.coverage, detail.cause, detail.raw,        detail.enabled_ns};
  if (detail.status == TARE_NOT_COUNTED) return count;
  // In perf's formats the coverage is all that can show an estimate, whatever its cause.
  if (detail.status == TARE_ESTIMATED) count.coverage = std::min(count.coverage, 0.9999);
  const bool is_whole = static_cast<double>(detail.value) == detail.real;
  count.amount = is_whole ? static_cast<Amount>(detail.value) : detail.real;
  return count;
}

void add_core_types(const CounterSet &set, int index, Reading &reading) {
  constexpr int most_types = 16;
  tare_detail parts[most_types];
  const int types = check(tare_split(set.get(), index, parts, sizeof *parts, most_types));
  for (int i = 0; types > 1 && i < std::min(types, most_types); i++) {
    reading.push_back(count_from(parts[i], parts[i].name));
  }
}

// A sum that lacks one process's part is no count.
void add_count(Count &sum, const Count &part) {
  if (!sum.amount) return;
  if (!part.amount) {
    sum = part;
    return;
  }
  *sum.amount += *part.amount;
  sum.unscaled += part.unscaled;
  sum.enabled_ns += part.enabled_ns;
  sum.running_ns += part.running_ns;
  sum.coverage = std::min(sum.coverage, part.coverage);
  if (sum.cause.empty()) sum.cause = part.cause;
}

void add_reading(Reading &sum, const Reading &part) {
  if (sum.empty()) {
    sum = part;
    return;
  }
  sum.resize(std::min(sum.size(), part.size()));
  for (size_t i = 0; i < sum.size(); i++) add_count(sum[i], part[i]);
}

bool has_ended(int thread) {
  const std::string status = first_line_of(fmt::format("/proc/{}/stat", thread));
  const size_t name_end = status.rfind(") ");
  return name_end == std::string::npos || status[name_end + 2] == 'Z' ||
         status[name_end + 2] == 'X';
}

}  // namespace

Counters::Counters(const Plan &plan, const Pass &pass, bool by_thread, int command)
    : plan_(plan), by_thread_(by_thread) {
  for (size_t place = 0; place < plan.places.size(); place++) {
    const std::vector<int> &tasks = plan.places[place].tasks;
    for (const int task : tasks.empty() ? std::vector{command} : tasks) {
      try {
        for (const EventList &event_list : pass) open(event_list, place, task);
      } catch (const Error &) {
        // Threads come and go, and one that has gone since it was listed has no rows.
        if (!by_thread || !has_ended(task)) throw;
      }
    }
  }
}

void Counters::open(const EventList &event_list, size_t place, int task) {
  tare_options options = plan_.options;
  const std::optional<std::string> &cpus = plan_.places[place].cpus;
  options.cpus = cpus ? cpus->c_str() : nullptr;
  options.pid = task;
  if (!event_list.cgroup.empty()) {
    options.flags |= TARE_IN_CGROUP;
    options.pid = plan_.cgroups.at(event_list.cgroup).get();
  }
  parts_.push_back({CounterSet(event_list.list, options), &event_list, place, task});
  if (static_cast<size_t>(check(tare_event_count(parts_.back().set.get()))) !=
      event_list.events.size()) {
    throw Error(
        fmt::format("\"{}\" reads differently apart from its list. Put braces round each formula.",
                    event_list.list));
  }
}

void Counters::require_some_event() const {
  std::map<int, std::string> faults;  // by task; empty once an event is found open
  for (const Part &part : parts_) {
    for (const tare_detail &detail : part.set.details()) {
      const auto known =
          faults.emplace(by_thread_ ? 0 : part.task,
                         fmt::format("cannot count \"{}\": {}", detail.name, detail.cause));
      if (!detail.error) known.first->second.clear();
    }
  }
  for (const auto &fault : faults) {
    if (!fault.second.empty()) throw Error(as_sentence(fault.second));
  }
}

void Counters::switch_on() {
  if (std::exchange(is_on_, true)) return;
  has_been_on_ = true;
  for (const Part &part : parts_) check(tare_resume(part.set.get()));
}

void Counters::switch_off() {
  if (!std::exchange(is_on_, false)) return;
  for (const Part &part : parts_) check(tare_stop(part.set.get(), nullptr));
}

Readings Counters::lap() {
  const auto read = [](const CounterSet &set) {
    std::vector<tare_detail> details(static_cast<size_t>(check(tare_event_count(set.get()))));
    check(tare_lap(set.get(), details.data(), sizeof(tare_detail)));
    return details;
  };
  return collect(read, false);
}

Readings Counters::finish(bool per_core_type) {
  switch_off();
  return collect(&CounterSet::details, per_core_type);
}

Readings Counters::collect(const std::function<std::vector<tare_detail>(const CounterSet &)> &read,
                           bool per_core_type) {
  const bool was_on = std::exchange(has_been_on_, is_on_);
  Readings readings(plan_.places.size(), std::vector<Reading>(plan_.events.size()));
  for (const Part &part : parts_) {
    const std::vector<tare_detail> details = read(part.set);
    for (size_t i = 0; i < details.size(); i++) {
      Reading reading{count_from(details[i])};
      if (!was_on && !details[i].error) {
        reading = {not_counted("counting was off all the while. See -D and --control")};
      } else if (per_core_type) {
        add_core_types(part.set, static_cast<int>(i), reading);
      }
      add_reading(readings[part.place][part.event_list->events[i]], reading);
    }
  }
  return readings;
}

}  // namespace tare::cli::totals
