#include "cost/plots.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/table.h"
#include "support/text.h"

namespace tare::cli::cost {

std::string short_figure(double number) {
  if (number < 99.95) return with_commas(number, 1);
  if (number < 9'999.5) return with_commas(number, 0);
  if (number < 99'950) return fmt::format("{:.1f}k", number / 1e3);
  if (number < 999'500) return fmt::format("{:.0f}k", number / 1e3);
  return fmt::format("{:.{}f}M", number / 1e6, number < 99'950'000 ? 1 : 0);
}

std::string box_plot(const std::vector<Box> &boxes) {
  if (boxes.empty()) return "";
  constexpr size_t label_width = 25, plot_width = 48;
  const auto power = [](double ns) { return std::log10(std::max(ns, 1.0)); };
  double lowest = INFINITY, highest = 0;
  for (const Box &box : boxes) {
    lowest = std::min(lowest, std::floor(power(box.ns->minimum)));
    highest = std::max(highest, std::floor(power(box.ns->p99)) + 1);
  }
  const auto place = [&](double ns) {
    return static_cast<size_t>(std::lround((power(ns) - lowest) / (highest - lowest) * plot_width));
  };

  std::string text;
  for (const Box &box : boxes) {
    const Distribution &ns = *box.ns;
    std::string line(place(ns.minimum), ' ');
    line.resize(place(ns.p99) + 1, '-');
    for (size_t i = place(ns.lower_quartile); i <= place(ns.upper_quartile); i++) line[i] = '=';
    line[place(ns.median)] = '#';
    text += fmt::format("{:{}}{}\n", box.label, label_width, line);
  }
  constexpr const char *units[] = {"ns", "us", "ms", "s"};
  std::string axis;
  for (auto decade = static_cast<int>(lowest); decade <= std::min(highest, 11.0); decade++) {
    axis.resize(place(std::pow(10, decade)), ' ');
    axis += fmt::format("|{:.0f}{}", std::pow(10, decade % 3), units[decade / 3]);
  }
  return text + fmt::format("{:{}}{}\n", "min -- =#= -- p99", label_width, axis);
}

std::string histogram_plot(const Distribution &ns) {
  constexpr size_t longest_bar = 44;
  size_t fullest = 1;
  for (const Bin &bin : ns.histogram) fullest = std::max(fullest, bin.count);
  Table table({{"from ns", Align::right},
               {"to ns", Align::right},
               {"timings", Align::right},
               {"", Align::left}});
  for (const Bin &bin : ns.histogram) {
    table.add({short_figure(bin.from), short_figure(bin.to), with_commas(bin.count),
               std::string((bin.count * longest_bar + fullest - 1) / fullest, '#')});
  }
  return table.render();
}

}  // namespace tare::cli::cost
