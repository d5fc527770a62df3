#pragma once

#include <string>
#include <vector>

#include "compare/series.h"
#include "report/wording.h"

namespace tare::cli::compare {

struct Outcome {
  const Request &request;
  const Series &series;
  const judge::Judgement &judgement;
};

// Sentences.

// How many rounds there were, and why no more.
std::string describe_series(const Outcome &outcome);
std::string key_to_tables(const Outcome &outcome);
// Which command is better.
std::vector<std::string> summary(const Outcome &outcome);
std::vector<std::string> notes_on(const Outcome &outcome);
// As judge::conclusion() gives it.
std::vector<std::string> conclusion(const Outcome &outcome);

// Tables.

struct Quartiles {
  double q1, median, q3;
};

// Nothing if no run was counted.
std::optional<Quartiles> quartiles_of(const std::vector<judge::Figure> &figures);

// "1.190" and "1.171 to 1.208".
std::string ratio_text(const inference::Change &change);
std::string interval_of_ratio(const inference::Change &change);

// One command's values of one event, ready to be shown.
struct Row {
  std::string event;  // only in the event's first row
  std::string label, median, spread, ratio, interval, verdict;
};

// The status signs that the rows have used, which the legend must explain.
struct Legend {
  report::StatusSigns signs;
  bool has_bound = false;

  std::string text() const;
};

std::vector<Row> rows_of(const judge::Judgement &judgement, judge::PathId path, Legend &legend);

void write_text(const Outcome &outcome);
void write_markdown(const Outcome &outcome);
void write_json(const Outcome &outcome);

}  // namespace tare::cli::compare
