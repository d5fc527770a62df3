#include <unistd.h>

#include <cmath>

#include "plan/runs.h"
#include "plan/tuning.h"
#include "record/figures.h"
#include "record/sampling_flags.h"
#include "record/session.h"
#include "support/counter_set.h"
#include "support/output.h"
#include "support/table.h"
#include "support/text.h"

namespace tare::cli {
namespace {

struct PlanOutcome {
  tare_sampling how;
  tare_costs costs;
  tare_plan plan;
  std::optional<sampling::SampledRun> verified;
  std::optional<sampling::Tuning> tuning;

  double slowdown(double elapsed_ns) const { return elapsed_ns / plan.elapsed_ns - 1; }
  double error() const { return verified->elapsed_ns / plan.predicted_ns - 1; }
};

// How a process would be sampled. It outlasts the sampler, whose events would slow the plain run.
class Description {
 public:
  explicit Description(tare_sampler_options options) {
    options.pid = getpid();
    const sampling::Session session(options);
    how_ = session.sampling();
    event_ = how_.event;
    samples_ = *how_.streams[0];
    how_.event = samples_.event = event_.c_str();
    how_.streams = &first_stream_;
    how_.stream_count = 1;
  }
  Description(const Description &) = delete;
  Description &operator=(const Description &) = delete;

  const tare_sampling &sampling() const { return how_; }

 private:
  tare_sampling how_{};
  std::string event_;
  tare_stream samples_{};
  const tare_stream *first_stream_ = &samples_;
};

// A fixed period tests the model best. But only a budget closes streams and makes bursts, and so
// decides what a program pays that switches often.
tare_sampler_options as_planned(tare_sampler_options options, const PlanOutcome &outcome) {
  constexpr double noticeable = 0.005;
  const tare_plan &plan = outcome.plan;
  const bool on_cpus = outcome.how.streams[0]->on_cpus;
  const bool switches_matter = plan.switches * outcome.costs.switch_ns > noticeable * plan.cpu_ns;
  if (plan.coverage == 1 && !(on_cpus && switches_matter)) options.budget = 0;
  options.period = plan.period;
  options.batch = outcome.how.batch;
  if (!options.batch) options.flags |= TARE_SAMPLE_UNBATCHED;
  if (!on_cpus) options.flags |= TARE_SAMPLE_PER_THREAD;
  return options;
}

// A sampled run can beat the plain one by chance.
std::string change_text(double slowdown) {
  return sampling::percent(std::abs(slowdown)) + (slowdown < 0 ? " faster" : " slower");
}

std::vector<std::string> plan_notes(const PlanOutcome &outcome) {
  const tare_plan &plan = outcome.plan;
  std::vector<std::string> notes;
  if (plan.least_budget > 0) {
    notes.push_back(
        fmt::format("The budget cannot be kept, as the program switches or faults too often. {}",
                    sampling::least_budget_text(plan.least_budget)));
  }
  if (plan.samples < 1)
    notes.emplace_back("The event is too rare, or the run too short, for a sample.");
  const bool is_too_fast =
      outcome.how.mechanism != TARE_BY_BATCHED_PEBS &&
      plan.samples * 1e9 / (plan.cpu_ns + plan.cost_ns) > static_cast<double>(outcome.how.max_rate);
  if (outcome.verified ? outcome.verified->totals.throttles > 0 : is_too_fast) {
    notes.push_back(
        fmt::format("At this period the kernel throttles, above {} samples a second, and the "
                    "prediction does not hold.",
                    with_commas(outcome.how.max_rate)));
  }
  if (outcome.verified && outcome.verified->elapsed_ns < plan.elapsed_ns) {
    notes.emplace_back(
        "The sampled run took less time than the plain one, so runs vary by more than sampling "
        "costs. -r takes the median of several.");
  }
  return notes;
}

std::string plan_text(const PlanOutcome &outcome) {
  using namespace sampling;
  const tare_plan &plan = outcome.plan;
  Table table({{"", Align::left}, {"", Align::left}});
  table.add({"plain run", fmt::format("{}, with {} of CPU time", duration(plan.elapsed_ns),
                                      duration(plan.cpu_ns))});
  if (outcome.how.mechanism != TARE_BY_TIMER) {
    table.add({"events", fmt::format("{}, or {} a second of CPU time", count_text(plan.events),
                                     count_text(plan.events * 1e9 / plan.cpu_ns))});
  }
  table.add({"alpha", duration(outcome.costs.alpha) + " a sample"});
  table.add({"period", period_text(outcome.how, plan.period)});
  if (plan.coverage < 1) table.add({"bursts", percent(plan.coverage) + " of the time"});
  table.add({"samples",
             count_text(plan.samples) +
                 (plan.busy_cores > 1.05
                      ? fmt::format(", or {} on each of {:.1f} busy cores",
                                    count_text(plan.samples / plan.busy_cores), plan.busy_cores)
                      : "")});
  table.add({"predicted", fmt::format("{}, {}", duration(plan.predicted_ns),
                                      change_text(outcome.slowdown(plan.predicted_ns)))});
  if (outcome.verified) {
    const SampledRun &run = *outcome.verified;
    table.add({"measured", fmt::format("{}, {}, with {} samples", duration(run.elapsed_ns),
                                       change_text(outcome.slowdown(run.elapsed_ns)),
                                       with_commas(run.totals.samples))});
    table.add({"error", percent(outcome.error()) + " of the predicted time"});
  }
  std::string text = "Sampling " + describe(outcome.how);
  if (outcome.how.budget > 0) text += fmt::format(", within {:g}%", 100 * outcome.how.budget);
  text += "\n\n" + table.render("  ");
  for (const std::string &note : plan_notes(outcome)) text += "\n" + wrap(note);
  return outcome.tuning ? text + tuning_text(*outcome.tuning) : text;
}

std::string plan_json(const PlanOutcome &outcome) {
  const tare_plan &plan = outcome.plan;
  Json notes = Json::array();
  for (const std::string &note : plan_notes(outcome)) notes.push(note);
  Json all =
      Json::object({{"format", "tare-plan"},
                    {"version", 1},
                    {"sampling", sampling::as_json(outcome.how)},
                    {"budget", outcome.how.budget > 0 ? Json(outcome.how.budget) : Json()},
                    {"least_budget", plan.least_budget > 0 ? Json(plan.least_budget) : Json()},
                    {"alpha_ns", outcome.costs.alpha},
                    {"base_ns", plan.elapsed_ns},
                    {"cpu_ns", plan.cpu_ns},
                    {"events", plan.events},
                    {"switches", plan.switches},
                    {"period", plan.period},
                    {"coverage", plan.coverage},
                    {"samples", plan.samples},
                    {"busy_cores", plan.busy_cores},
                    {"samples_per_core", plan.samples / plan.busy_cores},
                    {"predicted_ns", plan.predicted_ns},
                    {"notes", notes}});
  if (outcome.verified) {
    all.set("measured_ns", outcome.verified->elapsed_ns);
    all.set("measured_samples", outcome.verified->totals.samples);
    all.set("error", outcome.error());
  }
  if (outcome.tuning) all.set("tuning", sampling::tuning_json(*outcome.tuning));
  return all.indented();
}

}  // namespace

int plan_command(CommandLine &line) {
  sampling::SamplingFlags sampling_flags;
  std::vector<std::string> command;
  int64_t repeats = 1;
  bool verify = false, tune = false, json = false;
  sampling_flags.declare_recording(line);
  sampling_flags.declare_layout(line);
  line.flag("--verify", verify, "Run the program again, sampled, and give the prediction's error.");
  line.flag("--tune-buffer", tune,
            "Try up to 12 settings of --ring, --watermark and --batch, and recommend one. Each "
            "takes at least three runs.");
  line.option("-r,--repeat", "N", repeats, {1, 1000},
              "Make each run N times, and take the median.");
  line.flag("--json", json, "Write JSON. The program's output then goes to standard error.");
  line.trailing_command(command, Need::required, "The program to run, and its arguments.");
  line.footer(
      "Counts the event in a plain run, and predicts the time of a sampled one.\n"
      "Request marks are left out; `tare record` counts them as they come.\n\n"
      "Example:\n"
      "  tare plan --budget 2% -e cycles --verify -- ./solver input\n");
  line.parse();

  sampling_flags.no_marks = true;
  tare_sampler_options options = sampling_flags.options();
  PlanOutcome outcome{};
  outcome.costs = sampling::costs_for(options);
  options.costs = &outcome.costs;
  const Description description(options);
  outcome.how = description.sampling();
  sampling::Runner runner(command, sampling_flags.call_graph, static_cast<int>(repeats), json);
  outcome.plan = runner.plain(outcome.how);
  check(tare_plan_sampling(&outcome.how, &outcome.costs, &outcome.plan));
  options = as_planned(options, outcome);
  if (verify) outcome.verified = runner.sampled(options);
  if (tune) outcome.tuning = tune_buffer(runner, options);
  write_out(json ? plan_json(outcome) : plan_text(outcome));
  return 0;
}

}  // namespace tare::cli
