#include "profile/views/text_parts.h"

#include <cmath>

#include "profile/views/sample_total.h"
#include "support/output.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::profile {

std::string percent(double part, double whole) {
  return fmt::format("{:.2f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string grouped(uint64_t count) {
  return with_commas(static_cast<double>(count), 0);
}

std::string weight_text(bool is_in_ns, double weight) {
  return is_in_ns ? short_time(weight) : short_count(weight);
}

std::string weight_text(const Profile &profile, double weight) {
  return weight_text(profile.recording.periods_are_ns(), weight);
}

std::vector<Column> latency_columns(const std::string &name) {
  return {{"requests", Align::right}, {"p50", Align::right}, {"p99", Align::right},
          {"p99.9", Align::right},    {"max", Align::right}, {name, Align::left}};
}

Table heading_of(const Profile &profile) {
  const Recording &recording = profile.recording;
  const tare_sample_totals &totals = recording.totals();
  const std::string total =
      totals.events == TARE_MISSING
          ? "not counted"
          : weight_text(profile, totals.events) + (totals.coverage < 1 ? ", estimated" : "");
  const size_t gaps = profile.coverage.gap_count();
  const bool is_by_clocks = recording.sampling().mechanism == TARE_BY_TIMER &&
                            profile.coverage.share(TARE_ROLE_TOTAL) < 1;
  Table table({{"", Align::left}, {"", Align::left}});
  table.add({"command", fitted(recording.origin().command, 70)});
  table.add({"event", fmt::format("{} by {}, {}", recording.sampling().event,
                                  tare_mechanism_name(recording.sampling().mechanism),
                                  recording.has(TARE_SAMPLE_KERNEL) ? "user and kernel mode"
                                                                    : "user mode only")});
  table.add({"total", fmt::format("{} by the {}, {} in samples{}", total,
                                  is_by_clocks ? "processes' clocks" : "counter",
                                  weight_text(profile, profile.weight), gaps ? ", scaled" : "")});
  if (gaps) {
    table.add({"coverage", fmt::format("{} of CPU time, with {} between bursts",
                                       coverage_text(profile.coverage.share(TARE_ROLE_SAMPLES)),
                                       quantity(gaps, "gap"))});
  }
  table.add({"samples",
             fmt::format("{}; {} lost, throttled {}", grouped(profile.samples),
                         quantity(profile.lost, "record"), quantity(profile.throttles, "time"))});
  if (const ShortStacks stacks = short_stacks_of(profile); stacks.truncated || stacks.not_unwound) {
    table.add({"stacks", fmt::format("{} [truncated], {} [not unwound]",
                                     percent(stacks.truncated, profile.weight),
                                     percent(stacks.not_unwound, profile.weight))});
  }
  if (std::isfinite(totals.spent)) {
    table.add({"overhead", percent(totals.spent, 1) + " of CPU time, by the calibration"});
  }
  return table;
}

void write_caveats(const std::vector<std::string> &notes) {
  if (!notes.empty()) write_out("\n");
  for (const std::string &note : notes) write_out(paragraph(note, "note: "));
}

}  // namespace tare::cli::profile
