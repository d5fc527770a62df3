// Changes and verdicts in words.
#pragma once

#include <string>
#include <vector>

#include "judge/judgement.h"

namespace tare::cli::judge {

// "+2.5%", "from 0".
std::string percent_text(double percent);
// "-0.4% to +2.5%", for a change that has an interval.
std::string interval_text(const inference::Change &change);

// With its unit, where that is a time or a size.
std::string value_text(double value, const Event &event);
// Its name, and its unit unless the values show that.
std::string title_of(const Event &event);
// For a table: "FAIL", "UNSURE" or nothing.
const char *verdict_cell(const Check *check);

// Such as `task-clock in "solve"`. With `with_side` it also names the side, if there are more than
// two.
std::string subject_of(const Check &check, const Measurements &measurements, bool with_side = true);

// A sentence with the verdict, then one for each value that did not pass and for what was not
// checked. `advice` ends an unknown verdict, if more runs could be of use. Empty if there are no
// thresholds.
std::vector<std::string> conclusion(const Judgement &judgement, const std::string &advice);

// For a terminal: a paragraph and a list, after an empty line.
std::string conclusion_as_text(const std::vector<std::string> &lines);

}  // namespace tare::cli::judge
