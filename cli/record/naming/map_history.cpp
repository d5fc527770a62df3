#include "record/naming/map_history.h"

#include <utility>

namespace tare::cli::sampling::naming {
namespace {

constexpr size_t most_nameless_addresses = 1 << 18;

}  // namespace

void MapHistory::queue_hits() {
  if (quiet_hits_.empty()) return;
  backlog_.push_back({0, 0, "", {quiet_hits_.begin(), quiet_hits_.end()}});
  backlog_bytes_ += sizeof(Reading) + quiet_hits_.size() * sizeof(uint64_t);
  quiet_hits_ = {};
}

void MapHistory::add(profile::Interval reading, std::string lines, bool is_rewritten) {
  // A file that is written whole, now and then, does not show when its code came.
  if (is_rewritten) last_snapshot_ = last_change_;
  if (!lines.empty()) {
    queue_hits();
    backlog_bytes_ += sizeof(Reading) + lines.size();
    backlog_.push_back(
        {last_snapshot_ ? last_snapshot_ : last_reading_.start, reading.end, std::move(lines), {}});
    last_change_ = reading.start;
  }
  if (quiet_hits_.size() < most_nameless_addresses)
    quiet_hits_.insert(fresh_hits_.begin(), fresh_hits_.end());
  fresh_hits_.clear();
  last_reading_ = reading;
}

void MapHistory::apply(const MapLine &line, const Reading &reading) {
  const std::string_view text = line.name.substr(0, most_name_bytes);
  const auto *same = table_.find(line.start);
  if (same && same->first == line.start && same->second.end == line.end &&
      *same->second.name == text)
    return;
  // A line may come long after its code has run, so the first at an address holds from the start.
  uint64_t since = start_;
  table_.put(line.start, {line.end, 0, std::make_shared<std::string>(text), 0},
             [&](uint64_t start, const Code &old) {
               since = reading.time;
               if (old.name.use_count() == 1) name_bytes_ -= old.name->size();
               if (old.told_in == 0) return;
               tell({start, old.end - start, "", std::max(reading.doubted_since, old.since + 1)});
             });
  table_.find(line.start)->second.since = since;
  name_bytes_ += text.size();
}

bool MapHistory::name(uint64_t address) {
  auto *found = table_.find(address);
  if (!found) return false;
  auto &[start, code] = *found;
  if (std::exchange(code.told_in, era_) != era_)
    tell({start, code.end - start, *code.name, code.since});
  return true;
}

// False if the table has grown too large.
bool MapHistory::work_through(const Reading &reading) {
  std::vector<uint64_t> hits = reading.hits;
  for_each_map_line(reading.lines, [&](const MapLine &line) {
    if (table_bytes() > most_table_bytes) return;
    apply(line, reading);
    const auto first = nameless_.lower_bound(line.start), last = nameless_.lower_bound(line.end);
    hits.insert(hits.end(), first, last);
    nameless_.erase(first, last);
  });
  if (table_bytes() > most_table_bytes) return false;
  for (const uint64_t address : hits)
    if (!name(address) && nameless_.size() < most_nameless_addresses) nameless_.insert(address);
  return true;
}

void MapHistory::catch_up() {
  queue_hits();
  for (; !backlog_.empty(); backlog_.pop_front())
    if (!work_through(backlog_.front())) return end(backlog_.front().time + 1);
  backlog_bytes_ = 0;
}

void MapHistory::tell(KeptSymbol symbol) {
  sink_.put(pid_, symbol);
  has_ever_told_ = true;
  told_bytes_ += symbol.bytes();
  told_.push_back(std::move(symbol));
}

void MapHistory::end(uint64_t time) {
  if (std::exchange(has_ended_, true)) return;
  if (has_ever_told_) tell({0, UINT64_MAX, "", time});
  table_ = {};
  backlog_.clear();
  fresh_hits_ = {};
  quiet_hits_ = {};
  nameless_ = {};
  name_bytes_ = backlog_bytes_ = 0;
}

void MapHistory::restate() const {
  for (const KeptSymbol &symbol : told_) sink_.put(pid_, symbol);
}

void MapHistory::forget_told() {
  told_ = {};
  told_bytes_ = 0;
  era_++;
}

}  // namespace tare::cli::sampling::naming
