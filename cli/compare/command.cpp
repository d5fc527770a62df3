#include "compare/output.h"
#include "support/child.h"
#include "support/output.h"

namespace tare::cli {

int compare_command(CommandLine &line) {
  const compare::Request request = compare::parse_request(line);
  judge::Measurements measurements(request.commands.size(), request.basis);
  const compare::Series series = compare::run_series(request, measurements);
  const judge::Judgement judgement =
      compare::judgement_of(request, measurements, series.only_compute);
  const compare::Outcome outcome{request, series, judgement};

  if (request.format == compare::Format::text) {
    compare::write_text(outcome);
  } else if (request.format == compare::Format::markdown) {
    compare::write_markdown(outcome);
  } else {
    compare::write_json(outcome);
    if (judgement.exit_status() != 0) {
      for (const std::string &sentence : compare::conclusion(outcome)) warn(sentence);
    }
  }
  return series.signal ? exit_by_signal + series.signal : judgement.exit_status();
}

}  // namespace tare::cli
