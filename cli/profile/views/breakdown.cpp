#include "profile/views/breakdown.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "profile/views/caveats.h"
#include "profile/views/json_parts.h"
#include "support/wording.h"

namespace tare::cli::profile {
namespace {

void measure(Spread &spread, size_t members, size_t comparisons) {
  spread.least = spread.by_member.size() < members ? 0 : UINT64_MAX;
  spread.most_in = spread.by_member.begin()->first;
  for (const auto &[member, own] : spread.by_member) {
    spread.least = std::min(spread.least, own.weight);
    if (own.weight > spread.most) spread.most = own.weight, spread.most_in = member;
  }
  spread.mean = static_cast<double>(spread.all.weight) / members;
  const Estimate &most = spread.by_member.at(spread.most_in);
  Estimate others = spread.all;
  others.weight -= most.weight;
  others.squares -= most.squares;
  const double weight_per_sample = spread.all.weight_per_sample(0);
  spread.is_beyond_error =
      g_statistic({static_cast<double>(most.weight), most.weight_per_sample(weight_per_sample), 1},
                  {static_cast<double>(others.weight), others.weight_per_sample(weight_per_sample),
                   members - 1.0}) > critical_value(comparisons);
}

}  // namespace

const char *by_name(By by) {
  return by == By::thread ? "thread" : by == By::process ? "process" : "rank";
}

size_t Breakdown::member_for(const Profile &profile, const Thread &thread) {
  const tare_origin &origin = profile.recording.origin();
  const bool is_rank = by == By::rank && origin.rank >= 0;
  const int pid = is_rank ? 0 : thread.pid, tid = by == By::thread ? thread.tid : 0;
  const auto [found, is_new] = member_indexes_.try_emplace(
      {origin.rank, is_rank ? "" : origin.host, pid, tid}, members.size());
  if (is_new) members.push_back({origin.rank, origin.host, pid, tid, "", {}, {}});
  has_several_hosts_ |= members.front().host != origin.host;
  Member &member = members[found->second];
  const bool is_main = thread.tid == (is_rank ? profile.recording.sampling().pid : thread.pid);
  if (member.name.empty() || (is_main && !thread.name.empty())) member.name = thread.name;
  return found->second;
}

size_t Breakdown::spread_for(const Profile &profile, Index function) {
  const Function &known = profile.function(function);
  const std::string &path = profile.binary(known.binary).identity().path;
  const auto [found, is_new] = spread_indexes_.try_emplace({known.name, path}, functions.size());
  if (is_new) {
    functions.push_back({known.name,
                         path,
                         known.named,
                         known.named ? std::nullopt : why_names_are_missing(profile, known.binary),
                         {},
                         {}});
  }
  return found->second;
}

void Breakdown::add_samples(const Profile &profile) {
  std::vector<size_t> spreads(profile.functions().size(), SIZE_MAX);
  for (const Thread &thread : profile.threads) {
    if (thread.samples.empty()) continue;
    const size_t member = member_for(profile, thread);
    for (const Sample &sample : thread.samples) {
      const Index function = profile.function_of(sample.place);
      if (spreads[function] == SIZE_MAX) spreads[function] = spread_for(profile, function);
      Spread &spread = functions[spreads[function]];
      for (Estimate *sum : {&members[member].all, &spread.all, &spread.by_member[member]})
        sum->add(sample.weight);
    }
  }
}

void Breakdown::add_notes(const std::string &path, const std::vector<std::string> &notes) {
  for (const std::string &note : notes) {
    std::string words;
    std::copy_if(note.begin(), note.end(), std::back_inserter(words),
                 [](char letter) { return letter >= 'A'; });
    const auto [found, is_new] = note_indexes_.try_emplace(words, notes_.size());
    if (is_new || notes_[found->second].path == path) {
      notes_.push_back({note, path, 1});
    } else {
      notes_[found->second].recordings++;
    }
  }
}

void Breakdown::add(const std::string &path, const Profile &profile) {
  if (!event) {
    event.emplace(path, profile.recording);
    command = profile.recording.origin().command;
  }
  recordings.push_back(recording_json(profile).set("path", path));
  if (by == By::rank && profile.recording.origin().rank < 0) {
    add_notes(path, {"The recording has no rank, so each of its processes stands for one. Start "
                     "`tare record` under the launcher to have ranks."});
  }
  if (is_of_requests) {
    const Requests requests(profile);
    for (const Request *request : requests.all.slowest_first) {
      if (request->segments.empty()) continue;
      const size_t member = member_for(profile, profile.threads[request->segments[0]->thread]);
      members[member].requests.ns.push_back(request->length());
    }
    return add_notes(path, caveats_on_latencies(profile, requests));
  }
  event->require_same({path, profile.recording});
  add_samples(profile);
  const SampleTotal own = sample_total_of(profile);
  whole += own.weight;
  unsampled += own.unsampled;
  add_notes(path, caveats_on(profile, own, Mentions(profile)));
}

void Breakdown::finish() {
  for (Member &member : members) std::sort(member.requests.ns.begin(), member.requests.ns.end());
  for (Spread &spread : functions)
    measure(spread, members.size(), members.size() * functions.size());
  std::stable_sort(functions.begin(), functions.end(),
                   [](const Spread &a, const Spread &b) { return a.all.weight > b.all.weight; });
}

std::vector<size_t> Breakdown::members_in_order() const {
  std::vector<size_t> order(members.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::stable_sort(order.begin(), order.end(), [this](size_t first, size_t second) {
    const Member &a = members[first], &b = members[second];
    const auto load = [](const Member &each) { return each.all.weight + each.requests.ns.size(); };
    return load(a) != load(b) ? load(a) > load(b) : a.rank < b.rank;
  });
  return order;
}

std::string Breakdown::label(size_t member) const {
  const Member &own = members[member];
  std::string text = own.tid   ? fmt::format("tid {}", own.tid)
                     : own.pid ? fmt::format("pid {}", own.pid)
                               : "";
  if (own.rank >= 0) return fmt::format("rank {}{}{}", own.rank, text.empty() ? "" : " ", text);
  return has_several_hosts_ ? fitted(own.host, 16) + ' ' + text : text;
}

std::vector<std::string> Breakdown::notes(size_t limit) const {
  std::vector<std::string> notes;
  for (const Note &note : notes_) {
    const std::string others =
        note.recordings > 1 ? ", and likewise " + quantity(note.recordings - 1, "other") : "";
    notes.push_back(recordings.size() == 1 ? note.text
                                           : fmt::format("{}{}: {}", note.path, others, note.text));
  }
  std::vector<MissingNames> binaries;
  for (size_t i = 0; i < std::min(limit, functions.size()); i++) {
    if (functions[i].why_names_are_missing) binaries.push_back(*functions[i].why_names_are_missing);
  }
  for (std::string &note : notes_on(binaries)) notes.push_back(std::move(note));
  return notes;
}

}  // namespace tare::cli::profile
