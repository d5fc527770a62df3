// To test a claimed median, bet in each round that the change will be above it. If the claim is
// true the bets are fair, and by Ville's inequality the stake ever grows 1/p-fold with a chance of
// at most p. The interval is the claims that neither these bets nor their opposites have refuted.
#include "inference/rounds.h"

namespace tare::cli::inference {
namespace {

struct Bettor {
  double belief;  // the chance of winning a round
  double stake;   // these add up to 1
};

// The bold settle a plain difference in a few rounds, and the timid a faint one in thousands.
constexpr Bettor bettors[] = {{1, .25},  {.9, .15},  {.8, .15},  {.7, .15},
                              {.63, .1}, {.58, .08}, {.54, .07}, {.515, .05}};

// Each side of the interval has half of the risk.
bool refutes(size_t wins, size_t rounds, double risk) {
  const auto won = static_cast<double>(wins), lost = static_cast<double>(rounds - wins);
  double wealth = 0;
  for (const auto &[belief, stake] : bettors) {
    if (belief == 1 && lost > 0) continue;
    const double losses = lost > 0 ? lost * std::log(2 * (1 - belief)) : 0;
    wealth += stake * std::exp(std::min(won * std::log(2 * belief) + losses, 100.0));
  }
  return wealth >= 2 / risk;
}

// More than `rounds` if even winning all is too little.
size_t wins_needed(size_t rounds, double risk) {
  size_t too_few = rounds / 2, enough = rounds + 1;
  while (enough - too_few > 1) {
    const size_t wins = (too_few + enough) / 2;
    (refutes(wins, rounds, risk) ? enough : too_few) = wins;
  }
  return enough;
}

size_t count_above(const std::vector<double> &sorted, double limit) {
  return static_cast<size_t>(sorted.end() - std::upper_bound(sorted.begin(), sorted.end(), limit));
}

// That `more` rounds bring the wins up to `needed`. The rate of winning is itself known only from
// the rounds so far, so the wins to come are beta-binomial, which is taken as normal here.
double chance_of_reaching(size_t needed, size_t wins, size_t rounds, double more) {
  const double weight = static_cast<double>(rounds) + 1;
  const double rate = (static_cast<double>(wins) + .5) / weight;
  const double variance = more * rate * (1 - rate) * (weight + more) / (weight + 1);
  const double lack = static_cast<double>(needed) - .5 - static_cast<double>(wins) - more * rate;
  return std::erfc(lack / std::sqrt(2 * variance)) / 2;
}

}  // namespace

Rounds::Rounds(const std::vector<Bounds> &a, const std::vector<Bounds> &b, double risk)
    : risk_(risk) {
  for (size_t round = 0; round < a.size(); round++) {
    lows_.push_back(percent_change(a[round].most, b[round].least));
    highs_.push_back(percent_change(a[round].least, b[round].most));
    if (a[round].least == a[round].most && b[round].least == b[round].most) {
      known_.push_back(lows_.back());
    }
  }
  std::sort(lows_.begin(), lows_.end());
  std::sort(highs_.begin(), highs_.end());
}

size_t Rounds::fewest(double risk) {
  size_t rounds = 1;
  while (!refutes(rounds, rounds, risk)) rounds++;
  return rounds;
}

Change Rounds::change() const {
  const size_t rounds = lows_.size(), needed = wins_needed(rounds, risk_);
  Change change;
  if (2 * known_.size() > rounds) change.percent = median(known_);
  if (needed > rounds) return change;
  change.low = lows_[rounds - needed];
  change.high = highs_[needed - 1];
  return change;
}

std::optional<uint64_t> Rounds::more_to_settle(double threshold) const {
  const size_t rounds = lows_.size();
  const size_t above = count_above(lows_, threshold);
  const size_t within = rounds - count_above(highs_, threshold);
  for (size_t more = 1; more <= 1'000'000; more += 1 + more / 10) {
    const size_t needed = wins_needed(rounds + more, risk_);
    const auto chance = [&](size_t wins) {
      if (wins + more < needed) return 0.0;
      return chance_of_reaching(needed, wins, rounds, static_cast<double>(more));
    };
    if (chance(above) + chance(within) >= .8) return round_forecast(static_cast<double>(more));
  }
  return std::nullopt;
}

size_t Rounds::far_above(double threshold) const {
  constexpr double far = 1.25;
  const size_t above = count_above(lows_, (100 + threshold) * far - 100);
  const size_t below = highs_.size() - count_above(highs_, (100 + threshold) / far - 100);
  return refutes(above, above + below, risk_) ? above : 0;
}

}  // namespace tare::cli::inference
