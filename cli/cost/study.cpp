#include "cost/study.h"

#include "support/progress.h"

namespace tare::cli::cost {
namespace {

std::string user_mechanism_of(const std::string &event) {
  try {
    return tare_path_name(CounterSet(event, options_for(Path::user, false)).details()[0].path);
  } catch (const Error &) {
    return "";  // each row gives the reason
  }
}

}  // namespace

Study run_study(const Request &request) {
  Study study;
  study.request = request;
  if (!request.against.empty()) study.papi_version = papi_version_of(request.against);
  catch_interruptions();
  study.host = pin_and_describe_host();
  study.events = choose_events(request.context_switch ? most_events : request.most_events);
  study.user_mechanism = user_mechanism_of(study.events.names[0]);
  study.timer = calibrate_timer();

  study.calls = time_calls(study);
  if (request.outliers) study.outliers = find_outliers(study);
  study.workloads = time_under_workloads(study);
  if (request.context_switch && !interruption()) study.switches = time_switches(study);
  clear_progress();
  study.interrupted_by = interruption();
  return study;
}

}  // namespace tare::cli::cost
