// What `tare record` was asked to do.
#pragma once

#include <string>

#include "record/keep_options.h"
#include "record/path_pattern.h"
#include "record/probes/probes.h"
#include "record/sampling_flags.h"
#include "record/target.h"

namespace tare::cli::sampling {

struct RecordArguments {
  SamplingFlags sampling_flags;
  Target target;
  KeepOptions keep_options;
  Probes probes;
  std::string counted;
  std::string path_pattern = default_path_pattern();
  int64_t mark_capacity = 0;
  bool force = false, json = false;

  void parse(CommandLine &line);
};

}  // namespace tare::cli::sampling
