// Runs rounds until the answer is clear or the time is up.
#pragma once

#include "compare/request.h"
#include "judge/judgement.h"

namespace tare::cli::compare {

enum class Ending : uint8_t { clear, time, rounds, interrupted };

struct Series {
  Ending ending = Ending::clear;
  int signal = 0;             // that interrupted it
  bool only_compute = false;  // see Runner
  double seconds = 0;
  double seconds_a_round = 0;
  std::vector<std::string> notes;
};

Series run_series(const Request &request, judge::Measurements &measurements);

// How a whole command's time changed: its CPU time if the commands only compute, or else its
// elapsed time. At least one round must have run.
const inference::Change &change_in_time(const judge::Judgement &judgement, size_t side,
                                        bool only_compute);

judge::Judgement judgement_of(const Request &request, const judge::Measurements &measurements,
                              bool only_compute);

}  // namespace tare::cli::compare
