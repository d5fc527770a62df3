#include "record/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "record/figures.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::sampling {
namespace {

std::string rate_text(const tare_sampling &sampling, const WrittenFile &file) {
  const tare_sample_totals &totals = file.totals;
  if (sampling.rate) return with_commas(sampling.rate) + " a second";
  if (!totals.period_changes) return "one every " + period_text(sampling, totals.period);
  return fmt::format("one every {} at first and every {} at the end",
                     period_text(sampling, file.first_period),
                     period_text(sampling, totals.period));
}

std::string total(const tare_sampling &sampling, const tare_sample_totals &totals) {
  std::string time = duration(static_cast<double>(totals.cpu_ns)) + " of CPU time";
  if (sampling.mechanism == TARE_BY_TIMER) return time;
  if (totals.events == TARE_MISSING) return "not counted, as no counter was free; " + time;
  if (totals.coverage <= 0)
    return fmt::format("about {} by the samples, in {}", with_commas(totals.events), time);
  const std::string estimate =
      totals.coverage < 1 ? fmt::format(" (estimated from {} of it)", percent(totals.coverage))
                          : "";
  return fmt::format("{} by the counter, in {}{}", with_commas(totals.events), time, estimate);
}

std::string coverage(const tare_sample_totals &totals) {
  const double gaps =
      static_cast<double>(totals.gap_cpu_ns) / std::max(static_cast<double>(totals.cpu_ns), 1.0);
  return fmt::format("{} of that time. To keep the budget, sampling paused {}.", percent(1 - gaps),
                     totals.gaps == 1 ? "once" : with_commas(totals.gaps) + " times");
}

std::string spending(const tare_sampling &sampling, const tare_sample_totals &totals) {
  if (std::isnan(totals.spent)) return "unknown without a calibration; see `tare calibrate`";
  std::string text = percent(totals.spent);
  if (sampling.budget > 0) text += fmt::format(" of a budget of {:g}%", 100 * sampling.budget);
  const char *separator = ": ";
  for (const auto &[name, ns] : {std::pair{"samples", totals.sample_cost},
                                 {"switches", totals.switch_cost},
                                 {"faults", totals.fault_cost},
                                 {"threads and mappings", totals.task_cost},
                                 {"marks", totals.mark_cost},
                                 {"recorder", totals.recorder_cost}}) {
    if (!ns) continue;
    text += fmt::format("{}{} {}", std::exchange(separator, ", "), name,
                        duration(static_cast<double>(ns)));
  }
  return text;
}

std::string overspending(const tare_sample_totals &totals) {
  // The library gives what was spent where a longer run would have kept the budget.
  if (totals.least_budget == totals.spent)
    return "The run ended before the recorder could make up for spending more than the budget.";
  const bool by_marks = totals.mark_cost + totals.recorder_cost >
                            totals.sample_cost + totals.switch_cost + totals.task_cost &&
                        totals.mark_cost > totals.recorder_cost / 8;
  return fmt::format("The budget could not be kept. {}{}", least_budget_text(totals.least_budget),
                     by_marks ? " Most of that goes on request marks; mark fewer requests." : "");
}

std::vector<std::string> warnings(const Session &session, const tare_sample_totals &totals,
                                  const ExcerptWriter *excerpts) {
  std::vector<std::string> all = excerpts ? excerpts->warnings() : std::vector<std::string>();
  all.insert(all.end(), session.notes().begin(), session.notes().end());
  if (session.totals().least_budget > 0) all.push_back(overspending(session.totals()));
  if (totals.spent > 1) {
    all.emplace_back("Past 100% the cost is only a guess: it is calibrated at longer periods.");
  }
  if (totals.lost) {
    all.push_back(
        fmt::format("{} records were lost, as the recorder did not keep up. Try a larger --ring.",
                    with_commas(totals.lost)));
  }
  if (totals.throttles) {
    all.push_back(
        fmt::format("The kernel throttled sampling {} times, at its limit of {} a second, so the "
                    "samples stand for less "
                    "than the total. Use a longer period, or a budget.",
                    with_commas(totals.throttles), with_commas(session.sampling().max_rate)));
  }
  if (totals.dropped_marks) {
    all.push_back(fmt::format(
        "{} marks were dropped, as a thread's buffer was full. Try a larger --mark-buffer.",
        with_commas(totals.dropped_marks)));
  }
  if (totals.unbalanced_marks) {
    all.push_back(fmt::format("{} {} unbalanced: {}.", quantity(totals.unbalanced_marks, "mark"),
                              totals.unbalanced_marks == 1 ? "was" : "were",
                              session.has_probes()
                                  ? "a probed request began inside another, or never ended"
                                  : "a begin inside a request, or an end outside one"));
  }
  return all;
}

std::string kept_time(const Session &session, const tare_sample_totals &totals) {
  const tare_sample_totals &whole = session.totals();
  const std::string whole_time = duration(static_cast<double>(whole.elapsed_ns));
  if (totals.elapsed_ns == whole.elapsed_ns) return "all " + whole_time;
  return fmt::format("the last {} of {}{}. The figures below are of that part.",
                     duration(static_cast<double>(totals.elapsed_ns)), whole_time,
                     std::isnan(whole.spent) ? "" : ", which spent " + percent(whole.spent));
}

std::string slow_requests(const Session &session, const ExcerptWriter &excerpts) {
  return quantity(excerpts.slow_requests(), "request") +
         (session.missed_requests_after(0)
              ? " while the probes were on. With -F in place of a budget, they stay on."
              : " in the whole run");
}

std::string earlier_file(const WrittenFile &file) {
  if (!file.slow) return file.path + ", on SIGUSR2";
  return fmt::format("{}, after a request of {}", file.path,
                     duration(static_cast<double>(file.slow->ns())));
}

Json file_json(const WrittenFile &file) {
  return Json::object({{"path", file.path},
                       {"cause", file.cause},
                       {"bytes", file.bytes},
                       {"started_ns", file.start_unix_ns},
                       {"elapsed_ns", file.totals.elapsed_ns},
                       {"request", file.slow ? Json::object({{"id", file.slow->id},
                                                             {"pid", file.slow->pid},
                                                             {"latency_ns", file.slow->ns()}})
                                             : Json()}});
}

Json keep_json(const Session &session, const WrittenFile &last, const ExcerptWriter &excerpts) {
  const KeepOptions &keep_options = excerpts.keep_options();
  const tare_sample_totals &whole = session.totals();
  const auto time_json = [](Nanoseconds time) {
    return time.count() ? Json(time.count()) : Json();
  };
  Json files = Json::array();
  for (const WrittenFile &file : excerpts.written()) files.push(file_json(file));
  files.push(file_json(last));
  return Json::object(
      {{"ns", time_json(keep_options.time)},
       {"bytes", keep_options.bytes},
       {"trigger_ns", time_json(keep_options.trigger)},
       {"slow_requests", keep_options.trigger.count() ? Json(excerpts.slow_requests()) : Json()},
       {"file_count", excerpts.file_count() + 1},
       {"files", files},
       {"whole_run", Json::object({{"elapsed_ns", whole.elapsed_ns},
                                   {"cpu_ns", whole.cpu_ns},
                                   {"requests", whole.requests},
                                   {"lost", whole.lost},
                                   {"dropped_marks", whole.dropped_marks},
                                   {"spent", whole.spent}})}});
}

}  // namespace

std::string summary_text(const Session &session, const WrittenFile &file,
                         const ExcerptWriter *excerpts) {
  const tare_sampling &sampling = session.sampling();
  const tare_sample_totals &totals = file.totals;
  std::string text = fmt::format("tare: recorded {} ({})\n", terminal_safe(file.path),
                                 size_text(static_cast<double>(file.bytes)));
  const auto add = [&text](const char *label, const std::string &line) {
    constexpr size_t indent = 12;
    text += fmt::format("  {:<10}{}", label, wrap(terminal_safe(line), indent));
  };
  if (excerpts) add("kept", kept_time(session, totals));
  add("event", describe(sampling));
  add("samples", with_commas(totals.samples) + ", " + rate_text(sampling, file));
  add("total", total(sampling, totals));
  if (totals.gaps) add("coverage", coverage(totals));
  if (totals.marks || session.has_probes()) {
    add("requests",
        with_commas(totals.requests) + (session.missed_requests_after(file.start_time)
                                            ? " in bursts; those between bursts were not seen"
                                            : ""));
  }
  add("spent", spending(sampling, totals));
  if (excerpts) {
    if (excerpts->keep_options().trigger.count()) add("slow", slow_requests(session, *excerpts));
    for (const WrittenFile &earlier : excerpts->written()) add("wrote", earlier_file(earlier));
    if (const uint64_t unlisted = excerpts->file_count() - excerpts->written().size())
      add("wrote", quantity(unlisted, "file") + " before those");
  }
  for (const std::string &warning : warnings(session, totals, excerpts)) add("note", warning);
  return text;
}

std::string summary_json(const Session &session, const WrittenFile &file,
                         const ExcerptWriter *excerpts) {
  const tare_sampling &sampling = session.sampling();
  const tare_sample_totals &totals = file.totals;
  const auto unless_zero = [](auto value) { return value > 0 ? Json(value) : Json(); };
  const auto modelled = [&totals](uint64_t ns) {
    return std::isnan(totals.spent) ? Json() : Json(ns);
  };
  Json notes = Json::array();
  for (const std::string &warning : warnings(session, totals, excerpts)) notes.push(warning);
  return Json::object({{"format", "tare-record-summary"},
                       {"version", 1},
                       {"path", file.path},
                       {"bytes", file.bytes},
                       {"sampling", as_json(sampling)},
                       {"first_period", unless_zero(file.first_period)},
                       {"last_period", unless_zero(totals.period)},
                       {"period_changes", totals.period_changes},
                       {"asked_rate", unless_zero(sampling.asked_rate)},
                       {"rate", unless_zero(sampling.rate)},
                       {"events", totals.events == TARE_MISSING ? Json() : Json(totals.events)},
                       {"coverage", totals.coverage},
                       {"cpu_ns", totals.cpu_ns},
                       {"gaps", totals.gaps},
                       {"gap_cpu_ns", totals.gap_cpu_ns},
                       {"elapsed_ns", totals.elapsed_ns},
                       {"samples", totals.samples},
                       {"sampled_events", totals.sampled_events},
                       {"lost", totals.lost},
                       {"throttles", totals.throttles},
                       {"fault_samples", totals.fault_samples},
                       {"switches", totals.switches},
                       {"requests", totals.requests},
                       {"requests_in_bursts_only", session.missed_requests_after(file.start_time)},
                       {"marks", totals.marks},
                       {"unbalanced_marks", totals.unbalanced_marks},
                       {"dropped_marks", totals.dropped_marks},
                       {"budget", unless_zero(sampling.budget)},
                       {"spent", totals.spent},
                       {"least_budget", unless_zero(totals.least_budget)},
                       {"cost_ns", Json::object({{"samples", modelled(totals.sample_cost)},
                                                 {"switches", modelled(totals.switch_cost)},
                                                 {"faults", modelled(totals.fault_cost)},
                                                 {"tasks", modelled(totals.task_cost)},
                                                 {"marks", modelled(totals.mark_cost)},
                                                 {"recorder", totals.recorder_cost}})},
                       {"keep", excerpts ? keep_json(session, file, *excerpts) : Json()},
                       {"notes", notes}})
      .one_line();
}

}  // namespace tare::cli::sampling
