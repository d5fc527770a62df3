#include "profile/requests/counted_cause.h"

#include <algorithm>

#include "profile/requests/event_names.h"

namespace tare::cli::profile {
namespace {

// Extra work may run other code, which can take several times the usual cycles for each
// instruction. So a request counts as stalled only if its extra instructions explain little of its
// time, and it ran less than twice the usual number.
constexpr double most_explained_by_work = 0.25, most_extra_work = 1;

// In a shorter request, the marks' own cycles would show.
constexpr int64_t least_timed_cycles = 10'000;

template <typename Wanted>
std::optional<size_t> first_event(const Capture &capture, Wanted is_wanted) {
  const std::vector<std::string> &events = capture.counted_events;
  for (size_t event = 0; event < events.size(); event++) {
    if (is_wanted(events[event]) && counts_user_mode(events[event])) return event;
  }
  return std::nullopt;
}

}  // namespace

std::optional<size_t> counted_instructions(const Capture &capture) {
  return first_event(capture, counts_instructions);
}

CountedCause::CountedCause(const Capture &capture, const Requests &requests)
    : instructions_(counted_instructions(capture)),
      faults_(first_event(capture, counts_page_faults)) {
  if (!instructions_) return;
  covers_kernel_ = counts_kernel_mode(capture.counted_events[*instructions_]);
  // Cycles of other modes than the instructions' would make work in the kernel look like a stall.
  cycles_ = first_event(capture, [&](const std::string &event) {
    return counts_cycles(event) && counts_kernel_mode(event) == covers_kernel_;
  });
  if (!cycles_) return;
  // The CPU's speed is taken from the request with the most cycles for each nanosecond, as that one
  // waited least.
  for (const Request *request : requests.all.slowest_first) {
    const int64_t cycles = counts_of(capture, *request)[*cycles_].value_or(0);
    if (cycles >= least_timed_cycles)
      ns_per_cycle_ = std::min(ns_per_cycle_, static_cast<double>(request->length()) / cycles);
  }
}

std::optional<CountedCause::Pair> CountedCause::pair_for(std::optional<size_t> event,
                                                         const Evidence &evidence,
                                                         const UsualRequest &usual) {
  if (!event || !evidence.counts[*event] || !usual.counts[*event]) return std::nullopt;
  return Pair{static_cast<double>(*evidence.counts[*event]),
              std::max(1.0, usual.counts[*event]->median)};
}

double CountedCause::extra_ns(const Evidence &evidence, const UsualRequest &usual) const {
  const std::optional<Pair> cycles = pair_for(cycles_, evidence, usual);
  return cycles ? std::max(0.0, cycles->own - cycles->usual) * ns_per_cycle_ : 0;
}

bool CountedCause::may_have_faulted(const Evidence &evidence, const UsualRequest &usual,
                                    double extra_ns) const {
  const std::optional<Pair> counted = pair_for(faults_, evidence, usual);
  const double seen =
      std::max(evidence.faults, evidence.usage_bounds ? evidence.usage_bounds->faults.least : 0);
  const double extra = counted ? counted->own - counted->usual : seen - usual.faults;
  return extra * slow_fault_ns > extra_ns / 2;
}

std::optional<Verdict> CountedCause::verdict(const Evidence &evidence, const UsualRequest &usual,
                                             double extra_ns) const {
  const std::optional<Pair> work = pair_for(instructions_, evidence, usual);
  if (!work) return std::nullopt;
  const std::optional<Pair> cycles = pair_for(cycles_, evidence, usual);
  const bool cycles_fill_it = this->extra_ns(evidence, usual) > extra_ns / 2;
  const double slowdown =
      cycles_fill_it ? cycles->rise() : extra_ns / std::max(1.0, usual.times.running);
  const bool work_explains_it = work->rise() > most_explained_by_work * slowdown;

  if (covers_kernel_) {
    if (may_have_faulted(evidence, usual, extra_ns)) return std::nullopt;
  } else {
    const bool samples_show_it = evidence.samples.size() > 1 &&
                                 evidence.sampled_user_ns - usual.times.running > extra_ns / 2;
    const bool was_in_user_mode = cycles ? cycles_fill_it : work_explains_it || samples_show_it;
    if (!was_in_user_mode) {
      return Verdict{Cause::unknown,
                     cycles ? "its extra time was in the kernel or taken from it, and the counts "
                              "are of user mode alone"
                            : "its instructions in user mode do not explain it; count cycles too, "
                              "to tell a stall from time in the kernel"};
    }
  }
  return Verdict{work_explains_it || work->rise() >= most_extra_work ? Cause::cpu : Cause::stalled,
                 ""};
}

}  // namespace tare::cli::profile
