#include "record/naming/generated_code.h"

#include <fmt/format.h>

namespace tare::cli::sampling::naming {
namespace {

// Less takes under a millisecond. More is put off, as the budget would pay for it.
constexpr size_t cheap_backlog_bytes = 64 << 10;
constexpr size_t most_bytes_of_all_maps = 256 << 20;

}  // namespace

void GeneratedCode::hit(pid_t pid, uint64_t address, uint64_t seen, uint64_t started) {
  auto found = generators_.find(pid);
  if (found == generators_.end()) {
    if (generators_.size() >= most_processes_) {
      if (std::exchange(was_full_, true)) return;
      return sink_.note(
          fmt::format("Generated code is named in only {} processes at a time. Raise the limit on "
                      "open files (ulimit -n), or record fewer processes.",
                      most_processes_));
    }
    found = generators_.emplace(pid, Generator{{pid, started}, {pid, seen, sink_}}).first;
  }
  if (!found->second.history.has_ended()) found->second.history.hit(address);
}

void GeneratedCode::give_up(Generator &generator) {
  generator.history.give_up();
  sink_.note(fmt::format(
      "/tmp/{} is too large or damaged, so some generated code has no names. A map may have {} MB, "
      "and {} KB in a line. Restart the program, or have it list less.",
      generator.file.name(), MapFile::most_unread_bytes >> 20, most_map_line_bytes >> 10));
}

void GeneratedCode::catch_up(Generator &generator) {
  if (generator.history.has_ended()) return;
  generator.history.catch_up();
  if (generator.history.has_ended()) give_up(generator);
}

void GeneratedCode::read_map(Generator &generator, bool has_ended) {
  if (generator.history.has_ended()) return;
  const uint64_t before = time_now();
  MapFile::NewLines added = generator.file.read(has_ended);
  if (!added.is_too_large)
    return generator.history.add({before, time_now()}, std::move(added.lines), added.is_rewritten);
  catch_up(generator);
  give_up(generator);
}

void GeneratedCode::replace(pid_t pid, uint64_t time) {
  const auto found = generators_.find(pid);
  if (found == generators_.end()) return;
  MapHistory &history = found->second.history;
  catch_up(found->second);
  history.end(time);
  ended_bytes_ += history.told_bytes();
  if (history.told_bytes() > 0) ended_.push_back(std::move(history));
  generators_.erase(found);
}

void GeneratedCode::finish(pid_t pid) {
  const auto found = generators_.find(pid);
  if (found == generators_.end()) return;
  read_map(found->second, true);
  replace(pid, time_now() + 1);
}

void GeneratedCode::read_maps(bool is_thorough) {
  std::vector<pid_t> lost;
  for (auto &[pid, generator] : generators_) {
    if (!is_thorough && !generator.history.has_fresh_hits()) continue;
    if (generator.file.has_lost_its_process()) {
      catch_up(generator);
      generator.history.give_up();
      lost.push_back(pid);
      continue;
    }
    read_map(generator, false);
    if (is_thorough || generator.history.backlog_bytes() <= cheap_backlog_bytes)
      catch_up(generator);
    else
      keep_within_bounds();
  }
  for (const pid_t pid : lost) {
    const uint64_t now = time_now();
    replace(pid, now);
    generators_.emplace(pid, Generator{{pid, 0}, {pid, now, sink_}});
  }
  keep_within_bounds();
}

void GeneratedCode::keep_within_bounds() {
  const auto bytes_of = [](const Generator &each) {
    return each.history.backlog_bytes() + each.history.table_bytes();
  };
  size_t held = 0, told = 0;
  Generator *largest = nullptr;
  for (auto &[pid, generator] : generators_) {
    held += bytes_of(generator);
    told += generator.history.told_bytes();
    if (!largest || bytes_of(generator) > bytes_of(*largest)) largest = &generator;
  }
  if (held > most_bytes_of_all_maps) {
    held -= bytes_of(*largest);
    catch_up(*largest);
    if (held + bytes_of(*largest) > most_bytes_of_all_maps) give_up(*largest);
  }
  for (; !ended_.empty() && told + ended_bytes_ > most_kept_bytes; ended_.pop_front())
    ended_bytes_ -= ended_.front().told_bytes();
  if (told <= most_kept_bytes) return;
  for (auto &[pid, generator] : generators_) generator.history.forget_told();
}

void GeneratedCode::restate() const {
  for (const MapHistory &history : ended_) history.restate();
  for (const auto &[pid, generator] : generators_) generator.history.restate();
}

}  // namespace tare::cli::sampling::naming
