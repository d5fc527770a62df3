#include "report/spread.h"

#include <cmath>

namespace tare::cli::report {

std::optional<double> Spread::imbalance() const {
  if (most.net == 0 || most.within_noise()) return {};
  return static_cast<double>(most.net) / mean;
}

std::optional<Spread> spread_of(const std::vector<Share> &shares, size_t event) {
  Spread spread{};
  double squares = 0;
  for (const auto &[member, tally] : shares) {
    const Amount amount = tally.value(event).inclusive;
    if (!amount.whole() || tally.pooled()) continue;
    if (spread.members == 0 || amount.net < spread.least.net) {
      spread.least = amount;
      spread.least_member = member;
    }
    if (spread.members == 0 || amount.net > spread.most.net) {
      spread.most = amount;
      spread.most_member = member;
    }
    spread.estimated = spread.estimated || amount.status == Status::estimated;
    // Welford's update, which does not lose a small spread between large counts.
    const auto net = static_cast<double>(amount.net);
    const double step = net - spread.mean;
    spread.mean += step / static_cast<double>(++spread.members);
    squares += step * (net - spread.mean);
  }
  if (spread.members == 0) return {};
  spread.deviation = std::sqrt(squares / static_cast<double>(spread.members));
  return spread;
}

}  // namespace tare::cli::report
