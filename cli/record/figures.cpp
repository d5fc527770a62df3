#include "record/figures.h"

#include <fmt/format.h>

#include <cmath>

#include "support/text.h"

namespace tare::cli::sampling {

std::string duration(double ns) {
  const double size = std::abs(ns);
  if (size < 1e4) return with_commas(ns, 0) + " ns";
  if (size < 1e6) return fmt::format("{:.1f} us", ns / 1e3);
  if (size < 1e9) return fmt::format("{:.2f} ms", ns / 1e6);
  return with_commas(ns / 1e9, 3) + " s";
}

std::string percent(double share) {
  return fmt::format("{:.2f}%", std::abs(share) < 5e-5 ? 0 : 100 * share);
}

std::string size_text(double bytes) {
  if (bytes < 1024) return fmt::format("{:.0f} bytes", bytes);
  if (bytes < 1024 * 1024) return fmt::format("{:.0f} KiB", bytes / 1024);
  return with_commas(bytes / (1024 * 1024), 1) + " MiB";
}

std::string count_text(double number) {
  return with_commas(number, 0);
}

std::string least_budget_text(double least) {
  const std::string figure = percent(std::ceil(least * 1e4) / 1e4);
  if (least <= 1) return fmt::format("The least that can is about {}.", figure);
  return fmt::format("No budget can: the least is about {}, and 100% is the limit.", figure);
}

std::string describe(const tare_sampling &sampling) {
  std::string text = fmt::format("{} by {}", terminal_safe(sampling.event),
                                 tare_mechanism_name(sampling.mechanism));
  if (sampling.mechanism >= TARE_BY_IBS)
    text += fmt::format(", at precision {}", sampling.precision);
  return text + (sampling.streams[0]->on_cpus ? ", on whole CPUs" : "");
}

std::string period_text(const tare_sampling &sampling, uint64_t period) {
  return with_commas(period) + (*sampling.unit ? " " : "") + sampling.unit;
}

Json as_json(const tare_sampling &sampling) {
  return Json::object({{"event", sampling.event},
                       {"unit", sampling.unit},
                       {"mechanism", tare_mechanism_name(sampling.mechanism)},
                       {"precision", sampling.precision},
                       {"kernel", (sampling.flags & TARE_SAMPLE_KERNEL) != 0},
                       {"has_time", sampling.has_time != 0},
                       {"on_cpus", sampling.streams[0]->on_cpus != 0},
                       {"batch", sampling.batch ? Json(sampling.batch) : Json()},
                       {"max_rate", sampling.max_rate}});
}

}  // namespace tare::cli::sampling
