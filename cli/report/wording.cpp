#include "report/wording.h"

#include <fmt/format.h>

#include <cmath>
#include <ctime>

namespace tare::cli::report {

std::string short_value(double count, const Event &event) {
  const double value = count * event.scale;
  if (event.unit == "ns") return short_time(value);
  const bool is_fine = value != std::floor(value) && std::abs(value) < 1000;
  return is_fine ? fmt::format("{:.4g}", value) : short_count(value);
}

std::string title_of(const Event &event) {
  const bool in_values = event.unit.empty() || event.unit == "ns";
  return in_values ? event.name : fmt::format("{} ({})", event.name, event.unit);
}

std::string StatusSigns::net(const Amount &amount, const Event &event) {
  return with_sign(short_value(static_cast<double>(amount.net), event), amount.status,
                   amount.within_noise());
}

std::string StatusSigns::raw(const Amount &amount, const Event &event) {
  return with_sign(short_value(static_cast<double>(amount.raw), event), amount.status);
}

std::string StatusSigns::with_sign(const std::string &text, Status status, bool within_noise) {
  used_[static_cast<size_t>(status)] = true;
  if (status == Status::not_counted) return "n/a";
  used_noise_ = used_noise_ || within_noise;
  constexpr const char *signs[] = {"", "~", ">"};
  return fmt::format("{}{}{}", within_noise ? "?" : "", signs[static_cast<size_t>(status)], text);
}

std::string StatusSigns::legend() const {
  constexpr const char *meanings[] = {
      "", "  ~  estimated: counted part of the time, shared, errata, or a call left open\n",
      "  >  a lower bound: some ranks, threads or calls are not in it\n",
      "n/a  not counted, or no call has finished\n"};
  std::string text;
  if (used_noise_) text += "  ?  within the noise of the marks' own cost\n";
  for (size_t status = 0; status < std::size(meanings); status++) {
    if (used_[status]) text += meanings[status];
  }
  return text;
}

std::string date_and_time(int64_t ns) {
  const time_t seconds = ns / 1'000'000'000;
  tm parts{};
  gmtime_r(&seconds, &parts);
  char text[64];
  return {text, strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts)};
}

std::string rank_name(const Process &process) {
  return process.rank < 0 ? fmt::format("pid {}", process.pid)
                          : fmt::format("rank {}", process.rank);
}

std::string member_name(const RegionProfile &profile, size_t member) {
  const Process &process = profile.processes[profile.members[member].process];
  const int32_t thread = profile.members[member].thread;
  if (profile.members[member].several) return "several threads";
  if (!thread) return rank_name(process);
  return fmt::format("{}tid {}", process.rank < 0 ? "" : rank_name(process) + ' ', thread);
}

}  // namespace tare::cli::report
