// The statistics of `tare compare` and `tare diff`, on made-up runs whose true change is known.
#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "inference/batches.h"
#include "inference/rounds.h"

namespace {

using namespace tare::cli::inference;

constexpr double risk = .05;

// The standard fixes the generator's numbers but not its distributions', so these are our own.
class Noise {
 public:
  double uniform() { return (static_cast<double>(generator_()) + .5) / 0x1p32; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * M_PI * uniform());
  }

  // Factors on a run's time.
  double mild() { return std::exp(.05 * normal()); }
  double heavy_tailed() { return 1 + .02 / uniform(); }
  double preempted() {
    const double slices = uniform() < .3 ? 3 : 1;
    return slices * std::exp(.02 * normal());
  }

 private:
  std::mt19937 generator_{2024};
};

using Kind = double (Noise::*)();
constexpr Kind kinds[] = {&Noise::mild, &Noise::heavy_tailed, &Noise::preempted};

struct Runs {
  std::vector<Bounds> a, b;

  void add(double from, double to, size_t times = 1) {
    a.insert(a.end(), times, {from, from});
    b.insert(b.end(), times, {to, to});
  }
  // The machine's speed swings twofold meanwhile.
  void grow_to(size_t rounds, double ratio, Noise &noise, Kind kind) {
    while (a.size() < rounds) {
      const double machine = 1.5 + std::sin(static_cast<double>(a.size()) / 10) / 2;
      const double from = machine * (noise.*kind)();
      add(from, ratio * machine * (noise.*kind)());
    }
  }
  Rounds rounds() const { return {a, b, risk}; }
};

// Looks again and again, and gives the first change that `stops`.
std::optional<Change> run_until(double ratio, Noise &noise, Kind kind, size_t most,
                                const std::function<bool(const Change &)> &stops) {
  Runs runs;
  for (size_t rounds = 1; rounds <= most; rounds += 1 + rounds / 8) {
    runs.grow_to(rounds, ratio, noise, kind);
    if (const Change change = runs.rounds().change(); stops(change)) return change;
  }
  return std::nullopt;
}

bool settles(const Change &change, double threshold) {
  return change.low > threshold || change.high <= threshold;
}

// Exact, over every sequence of heads and tails: the chance that the interval has ever missed.
TEST(Rounds, IntervalHoldsWhenLookedAtAfterEveryRound) {
  std::vector<double> chances = {1};  // by the rounds above the median, if it has not missed yet
  double missed = 0;
  for (size_t rounds = 1; rounds <= 300; rounds++) {
    chances.push_back(0);
    for (size_t above = rounds; above > 0; above--) {
      chances[above] = (chances[above] + chances[above - 1]) / 2;
    }
    chances[0] /= 2;
    Runs ranks;  // the changes are 1%, 2% and so on, so the interval's ends are ranks
    for (size_t rank = 1; rank <= rounds; rank++) ranks.add(100, static_cast<double>(100 + rank));
    const Change change = ranks.rounds().change();
    for (size_t above = 0; above <= rounds; above++) {
      const double median = static_cast<double>(rounds - above) + .5;
      if (median < change.low || median > change.high) missed += std::exchange(chances[above], 0);
    }
  }
  EXPECT_LT(missed, risk);
  EXPECT_GT(missed, risk / 3) << "the interval is needlessly wide";
}

TEST(Rounds, StoppingAtTheFirstMissSeldomFindsOne) {
  Noise noise;
  for (const Kind kind : kinds) {
    int misses = 0;
    const auto has_missed = [](const Change &c) { return c.low > 10 || c.high < 10; };
    for (int trial = 0; trial < 300; trial++) {
      misses += run_until(1.1, noise, kind, 100, has_missed).has_value();
    }
    EXPECT_LE(misses, 15);
  }
}

TEST(Rounds, MoreWorkFailsAndTheSameWorkPasses) {
  Noise noise;
  const auto is_settled = [](const Change &change) { return settles(change, 5); };
  for (const Kind kind : kinds) {
    for (int trial = 0; trial < 100; trial++) {
      EXPECT_GT(run_until(1.19, noise, kind, 2000, is_settled).value().low, 5);
      EXPECT_LE(run_until(1, noise, kind, 2000, is_settled).value().high, 5);
    }
  }
}

TEST(Rounds, TheForecastIsUsuallyEnoughAndSometimesNeeded) {
  Noise noise;
  int forecasts = 0, enough = 0;
  for (int trial = 0; trial < 200; trial++) {
    const double ratio = 1 + .1 * noise.uniform();
    Runs runs;
    runs.grow_to(20, ratio, noise, &Noise::mild);
    if (settles(runs.rounds().change(), 5)) continue;
    runs.grow_to(20 + runs.rounds().more_to_settle(5).value(), ratio, noise, &Noise::mild);
    forecasts++;
    enough += settles(runs.rounds().change(), 5);
  }
  EXPECT_GT(forecasts, 100);
  EXPECT_THAT(100 * enough / forecasts, testing::AllOf(testing::Ge(70), testing::Le(95)));
}

TEST(Rounds, NoForecastForAChangeOnTheThreshold) {
  Runs runs;
  runs.add(100, 104, 20'000);
  runs.add(100, 106, 20'000);
  EXPECT_FALSE(runs.rounds().more_to_settle(5));
}

TEST(Rounds, ExactCountsGiveAnExactChangeOnceThereAreEnough) {
  Runs runs;
  runs.add(1e9, 1e9 + 2, Rounds::fewest(risk) - 1);
  EXPECT_FALSE(runs.rounds().change().has_interval());
  runs.add(1e9, 1e9 + 2);
  EXPECT_DOUBLE_EQ(runs.rounds().change().low, 2e-7);
  EXPECT_DOUBLE_EQ(runs.rounds().change().high, 2e-7);
  EXPECT_EQ(runs.a.size(), 7);
  EXPECT_EQ(Rounds::fewest(risk / 1000), 18);
}

TEST(Rounds, ZerosAndSmallCounts) {
  Runs runs;
  runs.add(0, 0, 30);
  runs.add(0, 1, 3);
  runs.add(2, 0, 3);
  EXPECT_EQ(runs.rounds().change().low, 0);
  EXPECT_EQ(runs.rounds().change().high, 0);
  runs.add(0, 1, 100);
  EXPECT_EQ(runs.rounds().change().low, HUGE_VAL);
}

TEST(Rounds, AValueThatIsUnknownMayBeAnything) {
  Runs runs;
  runs.add(100, 100, 20);
  runs.b[0] = {};
  EXPECT_EQ(runs.rounds().change().high, 0);
  std::fill_n(runs.b.begin(), 9, Bounds{});
  EXPECT_EQ(runs.rounds().change().high, HUGE_VAL);

  runs.a.assign(20, {0, 50});
  runs.b.assign(20, {100, 100});
  EXPECT_EQ(runs.rounds().change().low, 100);
  EXPECT_FALSE(runs.rounds().change().percent);
}

TEST(Rounds, ATailIsFoundOnlyIfItIsOnOneSide) {
  Runs runs;
  runs.add(100, 100, 50);
  runs.add(100, 300, 12);
  EXPECT_EQ(runs.rounds().far_above(5), 12);
  runs.add(300, 100, 9);
  EXPECT_EQ(runs.rounds().far_above(5), 0);
}

std::vector<double> batch(size_t runs, double level, Noise &noise, Kind kind) {
  std::vector<double> values(runs);
  for (double &value : values) value = level * (noise.*kind)();
  return values;
}

// Tables of Mann and Whitney's U give 23 for two samples of ten, at 5% for both tails.
TEST(Batches, TheIntervalIsThatOfThePublishedTables) {
  std::vector<double> a, b, changes;
  for (int i = 0; i < 10; i++) {
    a.push_back(1000 + i);
    b.push_back(1000 + 20 * i);
  }
  for (const double from : a) {
    for (const double to : b) changes.push_back(percent_change(from, to));
  }
  std::sort(changes.begin(), changes.end());
  EXPECT_EQ(Batches(a, b, risk).change().low, changes[23]);
  EXPECT_EQ(Batches(a, b, risk).change().high, changes[99 - 23]);
  EXPECT_EQ(Batches::fewest(risk), 4);
  EXPECT_FALSE(Batches({1, 2, 3}, {7, 8, 9}, risk).change().has_interval());
}

TEST(Batches, TheIntervalHoldsOnASteadyMachine) {
  Noise noise;
  for (const Kind kind : kinds) {
    for (const size_t runs : {5U, 20U, 60U}) {
      int misses = 0;
      for (int trial = 0; trial < 400; trial++) {
        const std::vector<double> a = batch(runs, 1, noise, kind);
        const Change change = Batches(a, batch(runs, 1.1, noise, kind), risk).change();
        misses += change.low > 10 || change.high < 10;
      }
      EXPECT_LE(misses, 30) << runs;  // 20 are due
    }
  }
}

TEST(Batches, ASlowerMachineMayOrMayNotHaveMadeTheChange) {
  const Batches batches(std::vector(10, 100.0), std::vector(10, 120.0), risk, 20);
  EXPECT_DOUBLE_EQ(batches.change().low, 0);
  EXPECT_DOUBLE_EQ(batches.change().high, 20);
  EXPECT_FALSE(batches.more_to_settle(5));
}

TEST(Batches, TheForecastIsUsuallyEnough) {
  Noise noise;
  int forecasts = 0, enough = 0;
  for (int trial = 0; trial < 300; trial++) {
    const double ratio = 1 + .1 * noise.uniform();
    const auto batches_of = [&](size_t runs) {
      const std::vector<double> a = batch(runs, 1, noise, &Noise::mild);
      return Batches(a, batch(runs, ratio, noise, &Noise::mild), risk);
    };
    const Batches first = batches_of(10);
    const std::optional<uint64_t> more = first.more_to_settle(5);
    if (settles(first.change(), 5) || !more) continue;
    forecasts++;
    enough += settles(batches_of(10 + *more).change(), 5);
  }
  EXPECT_GT(forecasts, 100);
  EXPECT_GT(100 * enough / forecasts, 60);
}

}  // namespace
