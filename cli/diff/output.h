#pragma once

#include <string>
#include <vector>

#include "diff/comparison.h"
#include "judge/judgement.h"

namespace tare::cli::diff {

struct Outcome {
  const Comparison &comparison;
  const judge::Judgement &judgement;
};

// Each run's notes, and how the runs differ in what they are made of.
std::vector<std::string> notes_on(const Comparison &comparison);

// The lines that say whether the thresholds were kept. None if there are no thresholds.
std::vector<std::string> conclusion(const Outcome &outcome);

void write_text(const Outcome &outcome, size_t limit);
void write_json(const Outcome &outcome);
void write_csv(const Outcome &outcome);

}  // namespace tare::cli::diff
