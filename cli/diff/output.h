#pragma once

#include <string>
#include <vector>

#include "diff/gate.h"

namespace tare::cli::diff {

struct Outcome {
  const Comparison &comparison;
  const Gate &gate;
  const std::vector<size_t> &events;
};

// Each run's notes, and how the runs differ in what they are made of.
std::vector<std::string> notes_on(const Comparison &comparison);

// The lines that say whether the thresholds were kept. None if there are no thresholds.
std::vector<std::string> conclusion(const Outcome &outcome);

std::string percent_text(const Change &change);

void write_text(const Outcome &outcome, size_t limit);
void write_json(const Outcome &outcome);
void write_csv(const Outcome &outcome);

}  // namespace tare::cli::diff
