#include "record/figures.h"
#include "record/sampling_flags.h"
#include "record/session.h"
#include "support/counter_set.h"
#include "support/output.h"
#include "support/table.h"
#include "support/text.h"

namespace tare::cli {
namespace {

std::string calibration_text(const tare_sampling &how, const tare_costs &costs) {
  using sampling::count_text;
  using sampling::duration;
  Table points({{"period", Align::right},
                {"samples", Align::right},
                {"elapsed ns", Align::right},
                {"off the line", Align::right}});
  for (size_t i = 0; i < costs.point_count; i++) {
    const tare_fit_point &point = costs.points[i];
    points.add(
        {with_commas(point.period), count_text(point.samples), count_text(point.elapsed_ns),
         sampling::percent(point.elapsed_ns / (costs.base_ns + costs.alpha * point.samples) - 1)});
  }
  Table results({{"", Align::left}, {"", Align::right}, {"", Align::left}});
  results.add(
      {"alpha", duration(costs.alpha),
       fmt::format("a sample; 95% interval {} to {}, R^2 {:.4f}", count_text(costs.alpha_low),
                   count_text(costs.alpha_high), costs.r_squared)});
  results.add({"recorder", duration(costs.drain_ns), "a sample"});
  const auto on_cpus = [&costs](double ns, double for_total) {
    return costs.cpu_switch_ns > 0
               ? fmt::format("; on whole CPUs {}, and {} for the total's counter", duration(ns),
                             duration(for_total))
               : "";
  };
  results.add(
      {"switch", duration(costs.switch_ns),
       "more for each context switch" + on_cpus(costs.cpu_switch_ns, costs.total_switch_ns)});
  results.add({"afterwards", duration(costs.after_switch_ns),
               "more for each, in the second after events are closed"});
  results.add({"thread", duration(costs.task_ns),
               "more to start and end one" + on_cpus(costs.cpu_task_ns, costs.total_task_ns)});
  results.add({"afterwards", duration(costs.after_task_ns),
               "more for each once events are closed, as an estimate"});
  results.add({"mapping", duration(costs.file_mapping_ns),
               fmt::format("more to map a file, and {} for other memory",
                           duration(costs.memory_mapping_ns))});
  results.add({"fault", duration(costs.fault_ns),
               fmt::format("a sample of page faults, and {} more for every fault",
                           duration(costs.fault_count_ns + costs.event_count_ns))});
  results.add({"mark", duration(costs.mark_ns),
               fmt::format("a request mark; {} more for a thread's first, and {} to read its usage",
                           duration(costs.first_mark_ns), duration(costs.usage_ns))});
  if (costs.wait_ns > 0) {
    results.add(
        {"wait", duration(costs.wait_ns),
         fmt::format("the stack of a wait or its waker; {} more a switch for each such event",
                     duration(costs.carry_ns))});
  }
  return fmt::format("Sampling {}, in a fixed loop\n\n{}\n{}", sampling::describe(how),
                     points.render("  "), results.render("  "));
}

std::string calibration_json(const tare_sampling &how, const tare_costs &costs, bool kept) {
  Json points = Json::array();
  for (size_t i = 0; i < costs.point_count; i++) {
    const tare_fit_point &point = costs.points[i];
    points.push(Json::object(
        {{"period", point.period}, {"samples", point.samples}, {"elapsed_ns", point.elapsed_ns}}));
  }
  return Json::object({{"format", "tare-calibration"},
                       {"version", 1},
                       {"sampling", sampling::as_json(how)},
                       {"alpha_ns", costs.alpha},
                       {"alpha_low_ns", costs.alpha_low},
                       {"alpha_high_ns", costs.alpha_high},
                       {"r_squared", costs.r_squared},
                       {"base_ns", costs.base_ns},
                       {"echo", costs.echo},
                       {"recorder_ns", costs.drain_ns},
                       {"switch_ns", costs.switch_ns},
                       {"fault_ns", costs.fault_ns},
                       {"fault_count_ns", costs.fault_count_ns},
                       {"event_count_ns", costs.event_count_ns},
                       {"mark_ns", costs.mark_ns},
                       {"task_ns", costs.task_ns},
                       {"after_switch_ns", costs.after_switch_ns},
                       {"after_task_ns", costs.after_task_ns},
                       {"carry_ns", costs.carry_ns},
                       {"wait_ns", costs.wait_ns},
                       {"cpu_switch_ns", costs.cpu_switch_ns},
                       {"cpu_task_ns", costs.cpu_task_ns},
                       {"total_switch_ns", costs.total_switch_ns},
                       {"total_task_ns", costs.total_task_ns},
                       {"file_mapping_ns", costs.file_mapping_ns},
                       {"memory_mapping_ns", costs.memory_mapping_ns},
                       {"first_mark_ns", costs.first_mark_ns},
                       {"mark_ring_ns", costs.mark_ring_ns},
                       {"mark_search_ns", costs.mark_search_ns},
                       {"user_state_ns", costs.user_state_ns},
                       {"usage_ns", costs.usage_ns},
                       {"points", points},
                       {"kept", kept}})
      .indented();
}

}  // namespace

int calibrate_command(CommandLine &line) {
  constexpr double poor_fit = 0.9;
  sampling::SamplingFlags sampling_flags;
  bool json = false;
  sampling_flags.declare_layout(line);
  line.flag("--json", json, "Write JSON instead of a table.");
  line.footer(
      "Measures alpha, the time that one sample takes from the program. The result is\n"
      "stored for this CPU, this kernel and these options. You rarely need to run it:\n"
      "`tare record` and `tare plan` calibrate when nothing is stored.\n");
  line.parse();

  tare_sampler_options options = sampling_flags.options();
  tare_costs costs{};
  costs.size = sizeof costs;
  const bool kept = !(check(tare_calibrate(&options, 0, &costs)) & TARE_COSTS_NOT_KEPT);
  if (!kept) warn(tare_last_error());
  sampling::add_unwinding(options, costs);
  options.costs = &costs;
  const sampling::Session session(options);
  write_out(json ? calibration_json(session.sampling(), costs, kept)
                 : calibration_text(session.sampling(), costs));
  if (costs.r_squared < poor_fit)
    warn("the fit is poor. Calibrate again when the machine is quieter.");
  return 0;
}

}  // namespace tare::cli
