#include "profile/views/waits_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::profile {
namespace {

constexpr size_t shown_waits = 3, shown_frames = 12, widest_name = 60;
// Beside the program's own, a few of the kernel's frames are enough to say what it waited for.
constexpr size_t shown_kernel_frames = 2;
constexpr double least_shown_share = 0.05;

// These are in every stack of a wait or a wakeup, and so say nothing.
bool is_schedulers(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  constexpr std::string_view starts[] = {"schedule",       "io_schedule", "preempt_schedule",
                                         "context_switch", "switch_to",   "finish_task_switch",
                                         "perf_",          "trace",       "try_to_wake_up",
                                         "ttwu_",          "wake_up"};
  return name.find("wake_function") != std::string_view::npos ||
         std::any_of(std::begin(starts), std::end(starts),
                     [&](std::string_view start) { return name.substr(0, start.size()) == start; });
}

// "futex_wait < lock < serve < main". Addresses in the kernel would tell the reader nothing.
std::string stack_text(const Profile &profile, Index stack, Mentions &mentions) {
  std::vector<Index> in_kernel, own;
  Index missing = none;
  for (const Index function : functions_in(profile, stack)) {
    const Function &known = profile.function(function);
    if (is_missing_callers(known.binary)) {
      missing = function;
    } else if (known.binary != Code::kernel) {
      own.push_back(function);
    } else if (known.named && !is_schedulers(known.name)) {
      in_kernel.push_back(function);
    }
  }
  std::vector<std::string> names;
  const auto add = [&](const std::vector<Index> &functions, size_t most) {
    for (size_t i = 0; i < std::min(most, functions.size()); i++)
      names.push_back(fitted(mentions.name(functions[i]), widest_name));
    if (functions.size() > most) names.emplace_back("...");
  };
  add(in_kernel, own.empty() ? shown_frames / 2 : shown_kernel_frames);
  add(own, shown_frames);
  if (missing != none) names.push_back(mentions.name(missing));
  return join(names, " < ");
}

// Empty if nothing is known of it.
std::string other_text(const Profile &profile, const Wait &wait) {
  std::string name = wait.other_name == none ? "" : profile.other_names[wait.other_name];
  if (!wait.other_tid && !wait.other_pid) return name;
  std::vector<std::string> ids;
  if (wait.other_pid) ids.push_back(fmt::format("pid {}", wait.other_pid));
  if (wait.other_tid) ids.push_back(fmt::format("tid {}", wait.other_tid));
  return fmt::format("{} ({})", name.empty() ? "a thread" : name, join(ids, ", "));
}

// Waits at one place, which one thread ended from one place.
struct AlikeWaits {
  const Wait *longest;
  uint64_t ns = 0, count = 0;
};

std::vector<AlikeWaits> alike_waits(const Profile &profile, const Request &request) {
  std::vector<AlikeWaits> groups;
  std::map<std::tuple<bool, int, std::vector<Index>, std::vector<Index>>, size_t> indexes;
  for (const WaitInRequest &part : waits_of(profile, request)) {
    const Wait &wait = *part.wait;
    const auto [found, is_new] =
        indexes.try_emplace({wait.preempted, wait.other_tid, functions_in(profile, wait.stack),
                             functions_in(profile, wait.waker_stack)},
                            groups.size());
    if (is_new) groups.push_back({&wait});
    groups[found->second].ns += part.length();
    groups[found->second].count++;
  }
  std::stable_sort(groups.begin(), groups.end(),
                   [](const AlikeWaits &a, const AlikeWaits &b) { return a.ns > b.ns; });
  return groups;
}

std::string group_text(const Profile &profile, const AlikeWaits &group, Mentions &mentions) {
  const Wait &wait = *group.longest;
  mentions.add_wait(wait);
  const std::string time =
      short_time(group.ns) + (group.count > 1 ? " in " + quantity(group.count, "wait") : "");
  const std::string other = other_text(profile, wait);
  if (wait.preempted)
    return other.empty() ? "" : paragraph(fmt::format("preempted {} by {}", time, other), "    ");
  const std::string place = stack_text(profile, wait.stack, mentions);
  const std::string waker_place = stack_text(profile, wait.waker_stack, mentions);
  if (place.empty() && other.empty() && waker_place.empty()) return "";
  std::string text = paragraph("blocked " + time, "    ");
  if (!place.empty()) text += paragraph(place, "      at ");
  if (!other.empty()) text += paragraph(other, "      woken by ");
  if (!waker_place.empty())
    text += paragraph(waker_place, other.empty() ? "      woken from " : "      from ");
  return text;
}

}  // namespace

std::string waits_text(const Profile &profile, const Request &request, Mentions &mentions) {
  std::string text;
  size_t shown = 0;
  uint64_t other_ns = 0, others = 0;
  for (const AlikeWaits &group : alike_waits(profile, request)) {
    if (shown < shown_waits && (shown == 0 || group.ns >= least_shown_share * request.length())) {
      const std::string lines = group_text(profile, group, mentions);
      text += lines;
      shown += !lines.empty();
    } else {
      other_ns += group.ns;
      others += group.count;
    }
  }
  if (other_ns >= least_shown_share * request.length() && others > 0) {
    text += fmt::format("    {} in {}, which --json lists\n", short_time(other_ns),
                        quantity(others, "other wait"));
  }
  return text;
}

}  // namespace tare::cli::profile
