// The cost model's arithmetic, on made-up programs.
#include <cmath>

#include "support/samplers.h"
#include "support/sets.h"

extern "C" {
#include "sampling/budget/control.h"
#include "sampling/fit.h"
}

namespace support {
namespace {

tare_costs known_costs() {
  tare_costs costs = *costs_with_alpha(2000);
  costs.switch_ns = 1000, costs.fault_ns = 500, costs.mark_ns = 20;
  costs.task_ns = 10'000, costs.after_switch_ns = 100;
  costs.cpu_switch_ns = 300, costs.total_switch_ns = 400;
  costs.wait_ns = 3000, costs.carry_ns = 300;
  costs.cpu_task_ns = 1000, costs.total_task_ns = 2000;
  return costs;
}

// What a program does in a nanosecond of its own.
struct Behaviour {
  double events = 0, faults = 0, switches = 0, marks = 0, tasks = 0, hits = 0;
};

// Drains every 20 ms, or when a ring or a burst calls for it. The program pays what the
// calibration says, by its own arithmetic.
struct BudgetedRun {
  explicit BudgetedRun(double budget, bool on_cpus = false) {
    state.model.costs = known_costs();
    state.model.limits = {1, 1, 0, false, 0};
    state.model.on_cpus = on_cpus;
    state.budget = budget;
    now = {{budget_first_period(&state), FIRST_FAULT_PERIOD, 1, 1, 1}};
    std::fill_n(state.shares, ROLE_COUNT, 1);
    state.shares[PART_FAULTS] = 0.2;
    state.shares[PART_WAITS] = state.shares[PART_WAKERS] = 0;
    if (on_cpus) state.shares[PART_SWITCHES] = 0.3, state.shares[PART_TOTAL] = 0.1;
  }

  bool has(cost_part role) const { return now.periods[role] > 0; }

  double pay_for_switches_and_tasks(double ns, const Behaviour &behaviour, activity &span) {
    const bool on_cpus = state.model.on_cpus;
    span.switches = has(PART_SWITCHES) ? behaviour.switches * ns : 0;
    span.tasks = has(PART_TASKS) ? behaviour.tasks * ns : 0;
    if (has(PART_SWITCHES)) hooks_off = base + ns + 1e9;
    if (!has(PART_SWITCHES))
      span.lingering_switches = behaviour.switches * std::clamp(hooks_off - base, 0.0, ns);
    const double counter = has(PART_TOTAL) ? span.switches * 400 + span.tasks * 2000 : 0;
    return span.lingering_switches * 100 + (on_cpus
                                                ? span.switches * 300 + span.tasks * 1000 + counter
                                                : span.switches * 1000 + span.tasks * 10'000);
  }

  double pay_for_requests(double ns, const Behaviour &behaviour, activity &span) const {
    span.wait_stacks = has(PART_WAITS) ? span.switches : 0;
    span.waker_stacks = has(PART_WAKERS) ? 2 * span.switches : 0;
    span.probe_ns = has(PART_BEGINS) ? behaviour.hits * ns * 1000 : 0;
    span.carries_probes = has(PART_BEGINS);
    const int events = has(PART_WAKERS) + has(PART_WAITS) + has(PART_WAKERS) + 2 * has(PART_BEGINS);
    return (span.wait_stacks + span.waker_stacks) * 3000 + span.probe_ns +
           events * span.switches * 300;
  }

  void drain_once(const Behaviour &behaviour) {
    const double until_watermark = has(PART_SWITCHES) ? 256 / (behaviour.switches + 1e-12) : 2e7;
    const double ns = std::max(std::min({2e7, until_watermark, budget_wait_ns(&state, now)}), 5e4);
    activity span{};
    span.events = behaviour.events * ns, span.marks = behaviour.marks * ns;
    if (has(PART_SAMPLES)) span.interrupts = span.events / now.periods[PART_SAMPLES];
    if (has(PART_FAULTS)) span.faults = behaviour.faults * ns;
    if (has(PART_FAULTS)) span.fault_samples = span.faults / now.periods[PART_FAULTS];
    double paid = span.interrupts * 2000 + span.fault_samples * 500 + span.marks * 20 +
                  span.faults * state.model.costs.fault_count_ns +
                  pay_for_switches_and_tasks(ns, behaviour, span);
    paid += pay_for_requests(ns, behaviour, span);
    span.unwound[PART_SAMPLES] = span.interrupts;
    span.recorder_ns = span.unwinding_ns[PART_SAMPLES] = span.interrupts * unwinding_ns;
    span.elapsed_ns = span.cpu_ns = ns + paid;
    base += ns, cost += paid + span.recorder_ns;
    budget_add_span(&state, now, &span);
    const setting before = now;
    if (!budget_decide(&state, &now)) return;
    changes++;
    budget_changed(&state, before, now, 0);
    if (has(PART_SAMPLES) && !before.periods[PART_SAMPLES]) burst_starts.push_back(base);
  }

  // Returns the most of the budget that had been spent at any time.
  double run(double seconds, Behaviour behaviour) {
    double most = 0;
    for (const double end = base + seconds * 1e9; base < end;) {
      drain_once(behaviour);
      most = std::max(most, share_of_budget());
    }
    budget_fill_totals(&state, &totals);
    return most;
  }

  double share_of_budget() const { return cost / base / state.budget; }

  budget_control state{};
  setting now{};
  tare_sample_totals totals{};
  double base = 0, cost = 0, hooks_off = 0, unwinding_ns = 0;
  int changes = 0;
  std::vector<double> burst_starts;
};

constexpr Behaviour kCalm{1}, kPingPong{1, 0, 3e-4}, kShortTasks{1, 0, 2e-5, 0, 2e-5};

TEST(Budget, IsKeptWhenTheRateRisesOrFallsTenfold) {
  for (const double budget : {0.001, 0.01, 0.05}) {
    for (const auto &[first, second] : {std::pair{0.1, 1.0}, {1.0, 0.1}, {3.0, 3.0}}) {
      BudgetedRun steered(budget);
      steered.run(2, {first});
      steered.run(2, {second});
      EXPECT_NEAR(steered.share_of_budget(), 0.88, 0.12)
          << budget << ", " << first << ", " << second;
      EXPECT_NEAR(steered.totals.spent, steered.share_of_budget() * budget, 1e-9);
      EXPECT_EQ(steered.totals.least_budget, 0);
      EXPECT_LT(steered.changes, 20);
      EXPECT_TRUE(steered.burst_starts.empty());
    }
  }
}

TEST(Budget, PaysForSwitchesMarksAndAStormOfFaults) {
  BudgetedRun steered(0.02);
  steered.run(3, {1, 1e-3, 4e-6, 2e-4});
  EXPECT_NEAR(steered.share_of_budget(), 0.88, 0.12);
  EXPECT_GT(steered.now.periods[PART_FAULTS], 64U);
  steered.run(0.5, {1, 1e-6, 4e-6, 2e-4});
  EXPECT_THAT(steered.now.periods[PART_FAULTS], Within(1, 2U * LEAST_FAULT_PERIOD))
      << "single requests' faults must show again";
}

TEST(Budget, GivesUpCountingFaultsUntilTheFirstMarkHoweverCostlyTheChange) {
  BudgetedRun steered(0.01);
  steered.state.model.costs.fault_count_ns = 50;
  steered.run(3, {1, 1e-3});
  ASSERT_FALSE(steered.has(PART_FAULTS));
  EXPECT_NEAR(steered.share_of_budget(), 0.88, 0.12);
  steered.state.change_ns = 5e6;
  steered.drain_once({1, 1e-6, 0, 1e-5});
  EXPECT_EQ(steered.now.periods[PART_FAULTS], FIRST_FAULT_PERIOD);
}

TEST(Budget, OnceTheFirstBurstIsPaidOffHoldsWheneverTheProgramEnds) {
  for (const double budget : {0.005, 0.01, 0.05}) {
    for (const Behaviour &behaviour : {kPingPong, kShortTasks}) {
      BudgetedRun steered(budget);
      steered.run(10, behaviour);
      EXPECT_LE(steered.run(60, behaviour), 1.0) << budget;
      EXPECT_GE(steered.share_of_budget(), 0.7) << budget;
      EXPECT_NEAR(steered.totals.spent, steered.share_of_budget() * budget, 1e-9);
      EXPECT_GE(steered.burst_starts.size(), 5U) << budget;
    }
  }
}

TEST(Budget, SpreadsItsBurstsEvenlyButWithoutARhythm) {
  BudgetedRun steered(0.01);
  steered.run(20, kShortTasks);
  std::vector<double> gaps;
  const std::vector<double> &starts = steered.burst_starts;
  for (size_t i = 2; i < starts.size(); i++) gaps.push_back(starts[i] - starts[i - 1]);
  ASSERT_GT(gaps.size(), 30U);
  const auto [shortest, longest] = std::minmax_element(gaps.begin(), gaps.end());
  EXPECT_LT(*longest, 2.5 * *shortest);
  EXPECT_GT(*longest, 1.1 * *shortest);
}

TEST(Budget, SamplesAllTheTimeAgainWhenTheProgramCalmsDown) {
  for (const bool on_cpus : {false, true}) {
    BudgetedRun steered(0.01, on_cpus);
    steered.run(5, {1, 0, 3e-4, 0, 2e-5});
    ASSERT_NE(steered.state.mode, MODE_STEADY);
    steered.run(60, kCalm);
    EXPECT_EQ(steered.state.mode, MODE_STEADY);
    EXPECT_TRUE(steered.has(PART_SAMPLES) && steered.has(PART_SWITCHES));
    EXPECT_NEAR(steered.share_of_budget(), 0.88, 0.12);
  }
}

TEST(Budget, PaysForUnwindingWithALongerPeriodAlone) {
  BudgetedRun steered(0.01);
  steered.unwinding_ns = 18'000;
  steered.run(5, {1, 1e-6, 1e-6});
  EXPECT_NEAR(steered.share_of_budget(), 0.88, 0.12);
  EXPECT_THAT(steered.now.periods[PART_SAMPLES], Within(2'000'000, 4'000'000));
  EXPECT_TRUE(steered.has(PART_FAULTS) && steered.burst_starts.empty());
}

TEST(Budget, TakesTheStacksOfWaitsOnlyForRequestsAndWhileTheyFit) {
  BudgetedRun steered(0.02);
  steered.state.shares[PART_WAITS] = steered.state.shares[PART_WAKERS] = 0.01;
  steered.run(1, {1, 0, 1e-7});
  EXPECT_FALSE(steered.has(PART_WAITS));
  steered.run(1, {1, 0, 1e-7, 1e-6});
  EXPECT_TRUE(steered.has(PART_WAITS) && steered.has(PART_WAKERS));
  EXPECT_EQ(steered.state.budget_for_waits.base_ns, 0);

  const Behaviour switching{1, 0, 8e-6, 1e-6};
  EXPECT_LE(steered.run(10, switching), 1.05);
  EXPECT_FALSE(steered.has(PART_WAITS) || steered.has(PART_WAKERS));
  EXPECT_TRUE(steered.has(PART_FAULTS) && steered.burst_starts.empty());
  steered.run(10, {1, 0, 1e-7, 1e-6});
  EXPECT_TRUE(steered.has(PART_WAITS) && steered.has(PART_WAKERS));
}

TEST(Budget, NamesOneThatWouldPayForTheWaits) {
  const auto run_at = [](double budget) {
    BudgetedRun steered(budget);
    steered.state.shares[PART_WAITS] = steered.state.shares[PART_WAKERS] = 0.01;
    steered.run(5, {1, 0, 2e-6, 1e-6});
    return steered;
  };
  const BudgetedRun poor = run_at(0.01);
  ASSERT_FALSE(poor.has(PART_WAKERS));
  EXPECT_TRUE(run_at(1.2 * rate_of(poor.state.budget_for_waits)).has(PART_WAKERS));
  EXPECT_FALSE(run_at(0.5 * rate_of(poor.state.budget_for_waits)).has(PART_WAKERS));
}

TEST(Budget, ClosesProbesThatAreTooCostlyBetweenBursts) {
  const auto run_at = [](double budget) {
    BudgetedRun steered(budget);
    steered.now.periods[PART_BEGINS] = steered.now.periods[PART_ENDS] = 1;
    steered.run(10, {1, 0, 0, 0, 0, 5e-5});
    return steered;
  };
  const BudgetedRun poor = run_at(0.01);
  EXPECT_NEAR(poor.share_of_budget(), 0.88, 0.12);
  EXPECT_GT(poor.burst_starts.size(), 5U);
  const BudgetedRun rich = run_at(1.2 * rate_of(poor.state.budget_for_probes));
  EXPECT_TRUE(rich.has(PART_BEGINS) && rich.burst_starts.empty());
}

TEST(Budget, RidesOutASpikeWithoutAGap) {
  BudgetedRun steered(0.01);
  steered.run(3, kCalm);
  steered.run(0.005, kPingPong);
  steered.run(1, kCalm);
  EXPECT_TRUE(steered.burst_starts.empty());
  EXPECT_EQ(steered.state.mode, MODE_STEADY);
}

TEST(Budget, OnWholeCpusGivesUpSwitchesRatherThanSamples) {
  BudgetedRun steered(0.01, true);
  steered.run(10, kPingPong);
  EXPECT_FALSE(steered.has(PART_SWITCHES) || steered.has(PART_TOTAL));
  EXPECT_LE(steered.run(120, kPingPong), 1.0);
  EXPECT_GE(steered.share_of_budget(), 0.8);
  EXPECT_EQ(steered.state.mode, MODE_STEADY);
  EXPECT_TRUE(steered.burst_starts.empty());
}

TEST(Budget, OnWholeCpusKeepsSeeingTheSwitchesThatABatchMakesCostlier) {
  for (const double share_of_switches : {0.3, 0.0}) {
    BudgetedRun steered(0.01, true);
    steered.state.needs_switches = true;
    steered.state.shares[PART_SWITCHES] = share_of_switches;
    while (steered.base < 3e10) {
      steered.drain_once(kPingPong);
      ASSERT_EQ(steered.has(PART_SWITCHES), steered.has(PART_SAMPLES));
    }
    EXPECT_LE(steered.share_of_budget(), 1.0);
    EXPECT_GT(steered.burst_starts.size(), 2U);
  }
}

TEST(Budget, OnWholeCpusSlowsABurstDownWhenTheProgramGoesIdle) {
  BudgetedRun steered(0.01, true);
  while (steered.state.mode != MODE_BURST) steered.drain_once({1, 0, 0, 0, 1e-4});
  const double steady_period = 2000 / 0.01;
  ASSERT_LT(steered.now.periods[PART_SAMPLES], steady_period / 2);
  activity idle{};
  idle.elapsed_ns = 3e8;
  budget_add_span(&steered.state, steered.now, &idle);
  budget_decide(&steered.state, &steered.now);
  EXPECT_GE(steered.now.periods[PART_SAMPLES], steady_period);
}

TEST(Budget, ThatMarksAloneExceedGivesALeastThatCanBeKept) {
  const Behaviour marking{1, 0, 0, 2e-3};
  BudgetedRun tight(0.01);
  tight.run(2, marking);
  EXPECT_NEAR(tight.totals.least_budget, 0.04 / 0.9, 0.001);
  BudgetedRun enough(tight.totals.least_budget * 1.02);
  enough.run(5, marking);
  EXPECT_EQ(enough.totals.least_budget, 0);
}

TEST(Costs, ThatARunShowsToBeWrongAreLoweredAndTheOthersStay) {
  tare_costs costs = known_costs();
  costs.switch_ns = 765'000;
  activity span{};
  span.switches = 1000, span.interrupts = 100;
  const span_cost first = span_cost_of(&costs, false, {{1, 1, 1, 1, 1}}, &span);
  EXPECT_TRUE(costs_lower_impossible(&costs, &first, 2e7));
  EXPECT_DOUBLE_EQ(costs.switch_ns, 10'000);
  EXPECT_EQ(costs.alpha, 2000);
  const span_cost second = span_cost_of(&costs, false, {{1, 1, 1, 1, 1}}, &span);
  EXPECT_FALSE(costs_lower_impossible(&costs, &second, 2e7));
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
  EXPECT_EQ(plan.least_budget, 0);
  EXPECT_NEAR(plan.coverage, 0.02 / (0.025 + 0.02), 1e-9);
  EXPECT_NEAR(plan.predicted_ns, 1.02e9, 1);
  plan.marks = 5e6;
  ASSERT_OK(tare_plan_sampling(&sampling, &costs, &plan));
  EXPECT_NEAR(plan.least_budget, 0.025 / 0.9, 1e-9);
}

}  // namespace
}  // namespace support
