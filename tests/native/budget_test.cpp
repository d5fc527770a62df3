// The cost model's arithmetic, on made-up programs.
#include <cmath>

#include "support/samplers.h"
#include "support/sets.h"

extern "C" {
#include "sampling/budget.h"
#include "sampling/fit.h"
}

namespace support {
namespace {

tare_costs known_costs() {
  tare_costs costs = *costs_with_alpha(2000);
  costs.switch_ns = 1000, costs.fault_ns = 500, costs.mark_ns = 20;
  return costs;
}

// What a program does in a nanosecond of its own.
struct Habits {
  double events = 0, faults = 0, switches = 0, marks = 0;
};

// Drains every 20 ms, and charges the program what the calibration says.
struct SteeredRun {
  explicit SteeredRun(double budget) {
    state.costs = known_costs();
    state.limits = {1, 1, 0};
    state.budget = budget;
    state.first_rate = 1;
    state.wants_faults = true;
    now = {steering_first_period(&state), FIRST_FAULT_PERIOD};
  }

  void run(double seconds, Habits habits) {
    constexpr double kSpan = 2e7;
    for (int span = 0; span < seconds * 1e9 / kSpan; span++) {
      const double samples = habits.events * kSpan / now.sample,
                   counted = now.fault ? habits.faults * kSpan : 0;
      const double faults = counted / std::max<uint64_t>(now.fault, 1);
      const double cost = samples * 2000 + faults * 500 + counted * state.costs.fault_count_ns +
                          kSpan * (habits.switches * 1000 + habits.marks * 20);
      total.events += habits.events * kSpan, total.interrupts += samples;
      total.faults += counted, total.fault_samples += faults;
      total.switches += habits.switches * kSpan, total.marks += habits.marks * kSpan;
      total.elapsed_ns = total.cpu_ns += kSpan + cost;
      base += kSpan;
      changes += steering_decide(&state, &total, &now);
    }
    steering_account(&state, &total, &totals);
  }

  double share_of_budget() const { return (total.cpu_ns / base - 1) / state.budget; }

  steering state{};
  periods now{};
  usage total{};
  tare_sample_totals totals{};
  double base = 0;
  int changes = 0;
};

TEST(Budget, IsKeptWhenTheRateRisesOrFallsTenfold) {
  for (const double budget : {0.001, 0.01, 0.05}) {
    for (const auto &[first, second] : {std::pair{0.1, 1.0}, {1.0, 0.1}, {3.0, 3.0}}) {
      SteeredRun steered(budget);
      steered.run(2, {first});
      steered.run(2, {second});
      EXPECT_NEAR(steered.share_of_budget(), 0.88, 0.12)
          << budget << ", " << first << ", " << second;
      EXPECT_NEAR(steered.totals.spent, steered.share_of_budget() * budget, 1e-9);
      EXPECT_EQ(steered.totals.least_budget, 0);
      EXPECT_LT(steered.changes, 20);
    }
  }
}

TEST(Budget, PaysForSwitchesMarksAndAStormOfFaults) {
  SteeredRun steered(0.02);
  steered.run(3, {1, 1e-3, 4e-6, 2e-4});
  EXPECT_NEAR(steered.share_of_budget(), 0.88, 0.12);
  EXPECT_GT(steered.now.fault, 64U);
  steered.run(0.5, {1, 1e-6, 4e-6, 2e-4});
  EXPECT_LE(steered.now.fault, 2U * LEAST_FAULT_PERIOD)
      << "single requests' faults must show again";
}

TEST(Budget, GivesUpCountingFaultsUntilThereAreRequestsToExplain) {
  SteeredRun steered(0.01);
  steered.state.costs.fault_count_ns = 50;
  steered.run(3, {1, 1e-3});
  EXPECT_EQ(steered.now.fault, 0U);
  EXPECT_NEAR(steered.share_of_budget(), 0.88, 0.12);
  steered.run(0.02, {1, 1e-6, 0, 1e-5});
  EXPECT_GT(steered.now.fault, 0U);
}

TEST(Budget, SamplesFaultsAgainAtTheFirstMarkHoweverDearTheChange) {
  SteeredRun steered(0.01);
  steered.state.costs.fault_count_ns = 50;
  steered.run(3, {1, 1e-3});
  ASSERT_EQ(steered.now.fault, 0U);
  steered.state.change_ns = 5e6;
  steered.total.marks += 2, steered.total.cpu_ns += 1e4;
  EXPECT_TRUE(steering_decide(&steered.state, &steered.total, &steered.now));
  EXPECT_EQ(steered.now.fault, FIRST_FAULT_PERIOD);
}

TEST(Budget, ThatCannotBeKeptGivesALeastThatCan) {
  const Habits switching{1, 0, 4e-5};
  SteeredRun tight(0.01);
  tight.run(2, switching);
  EXPECT_NEAR(tight.totals.least_budget, 0.05, 0.001);
  SteeredRun enough(tight.totals.least_budget * 1.02);
  enough.run(5, switching);
  EXPECT_EQ(enough.totals.least_budget, 0);
}

TEST(Fit, GivesTheSlopeAndItsInterval) {
  tare_costs costs{};
  for (const auto &[samples, ns] :
       {std::pair{1.0, 2.0}, {2.0, 4.0}, {3.0, 5.0}, {4.0, 4.0}, {5.0, 5.0}})
    costs.points[costs.point_count++] = {0, samples, ns};
  fit_costs(&costs);
  EXPECT_NEAR(costs.alpha, 0.6, 1e-12);
  EXPECT_NEAR(costs.base_ns, 2.2, 1e-12);
  EXPECT_NEAR(costs.r_squared, 0.6, 1e-12);
  EXPECT_NEAR(costs.alpha_high, 0.6 + 3.182 * std::sqrt(0.08), 1e-9);
}

TEST(Plan, RefusesAPeriodThatASampleUsesUp) {
  tare_costs costs = known_costs();
  costs.echo = 20'000;
  tare_sampling sampling{};
  sampling.size = sizeof sampling, sampling.period = 20'000, sampling.mechanism = TARE_BY_TIMER;
  tare_plan plan{};
  plan.size = sizeof plan, plan.events = plan.cpu_ns = plan.elapsed_ns = 1e9, plan.cpus = 1;
  EXPECT_EQ(tare_plan_sampling(&sampling, &costs, &plan), -ERANGE);
  sampling.period = 30'000;
  ASSERT_OK(tare_plan_sampling(&sampling, &costs, &plan));
  EXPECT_DOUBLE_EQ(plan.samples, 100'000);
}

TEST(Plan, SharesTheCostAmongBusyCores) {
  const tare_costs costs = known_costs();
  tare_sampling sampling{};
  sampling.size = sizeof sampling, sampling.budget = 0.02, sampling.type = 4;
  tare_plan plan{};
  plan.size = sizeof plan, plan.events = 8e9, plan.cpu_ns = 4e9, plan.elapsed_ns = 1e9,
  plan.cpus = 8;
  ASSERT_OK(tare_plan_sampling(&sampling, &costs, &plan));
  EXPECT_EQ(plan.period, 200'000U);
  EXPECT_DOUBLE_EQ(plan.samples, 40'000);
  EXPECT_DOUBLE_EQ(plan.busy_cores, 4);
  EXPECT_DOUBLE_EQ(plan.predicted_ns, 1.02e9);
  plan.switches = 1e5;
  ASSERT_OK(tare_plan_sampling(&sampling, &costs, &plan));
  EXPECT_NEAR(plan.least_budget, 0.03125, 1e-9);
}

}  // namespace
}  // namespace support
